---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
    controller-gen.kubebuilder.io/version: v0.19.0
  name: cloudoperators.clustercloud.io
spec:
  group: clustercloud.io
  names:
    kind: CloudOperator
    listKind: CloudOperatorList
    plural: cloudoperators
    singular: cloudoperator
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.managementState
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CloudOperator holds the operator's optional settings. Its status
          is the ClusterOperator cloud-controller-manager.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CloudOperatorSpec is the settings of the operator and its
              operands.
            properties:
              autoscaler:
                description: Autoscaler tunes the cluster-autoscaler, which runs while
                  some NodeGroup has a maxSize above its minSize.
                properties:
                  balanceSimilarGroups:
                    description: BalanceSimilarGroups keeps groups of like machines
                      at like sizes, as for one group in each zone.
                    type: boolean
                  expander:
                    description: Expander picks the group to grow when several would
                      do.
                    enum:
                    - least-waste
                    - least-nodes
                    - most-pods
                    - priority
                    - random
                    type: string
                  extraArgs:
                    description: ExtraArgs are flags in the form --name or --name=value.
                      One replaces the operator's flag of the same name.
                    items:
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: write each argument as --name or --name=value
                        rule: self.matches('^--?[a-zA-Z][a-zA-Z0-9_-]*($|=)')
                      - message: 'the operator sets this flag: remove it'
                        rule: '!self.matches(''^--(cloud[-_]provider|cloud[-_]config|kubeconfig|namespace|nodes|node[-_]group[-_]auto[-_]discovery)($|=)'')'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: Image replaces the default. Use upstream's build
                      for the cluster's minor version of Kubernetes.
                    maxLength: 512
                    pattern: ^\S+$
                    type: string
                  maxNodesTotal:
                    description: MaxNodesTotal is the size, counting all Nodes, beyond
                      which the autoscaler does not grow the cluster.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replaces the container's default requests.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  scaleDown:
                    description: ScaleDown says when a Node is removed.
                    properties:
                      delayAfterAddSeconds:
                        description: DelayAfterAddSeconds is how long after adding
                          a Node the autoscaler removes none.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      disabled:
                        description: Disabled keeps the autoscaler from removing Nodes.
                        type: boolean
                      unneededSeconds:
                        description: UnneededSeconds is how long a Node must have
                          been unneeded.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      utilizationPercent:
                        description: UtilizationPercent is the share of a Node that
                          pods request below which it may be removed.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                    type: object
                  staticInstanceList:
                    description: StaticInstanceList uses the instance types built
                      into the autoscaler, instead of asking the cloud for them.
                    type: boolean
                type: object
              cloudControllerManager:
                description: CloudControllerManager tunes the cloud-controller-manager's
                  Deployment.
                properties:
                  extraArgs:
                    description: ExtraArgs are flags in the form --name or --name=value.
                      One replaces the operator's flag of the same name.
                    items:
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: write each argument as --name or --name=value
                        rule: self.matches('^--?[a-zA-Z][a-zA-Z0-9_-]*($|=)')
                      - message: 'the operator sets this flag: remove it'
                        rule: '!self.matches(''^--(cloud[-_]provider|cloud[-_]config|kubeconfig|leader[-_]elect)($|=)'')'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  resources:
                    description: Resources replaces the container's default requests.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
              logLevel:
                description: LogLevel is the verbosity of the operands.
                enum:
                - Normal
                - Debug
                - Trace
                - TraceAll
                type: string
              managementState:
                default: Managed
                description: ManagementState Unmanaged stops all changes to the cluster
                  and the cloud, and blocks upgrades.
                enum:
                - Managed
                - Unmanaged
                type: string
              operatorLogLevel:
                description: OperatorLogLevel is the verbosity of the operator.
                enum:
                - Normal
                - Debug
                - Trace
                - TraceAll
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'there is one CloudOperator: name it cluster'
          rule: self.metadata.name == 'cluster'
    served: true
    storage: true
    subresources: {}
