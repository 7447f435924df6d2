# What OpenShift would have provided. The two CRDs keep every field, since only the operator writes their objects.
apiVersion: v1
kind: Namespace
metadata: {name: openshift-config}
---
apiVersion: v1
kind: Namespace
metadata: {name: openshift-config-managed}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: infrastructures.config.openshift.io}
spec:
  group: config.openshift.io
  names: {kind: Infrastructure, plural: infrastructures}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        description: The cluster's cloud. The operator copies it from ConfigMap openshift-config/infrastructure, so change it there.
        type: object
        x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteroperators.config.openshift.io}
spec:
  group: config.openshift.io
  names: {kind: ClusterOperator, plural: clusteroperators, shortNames: [co]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Version, type: string, jsonPath: '.status.versions[?(@.name=="operator")].version'}
    - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status'}
    - {name: Progressing, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].status'}
    - {name: Degraded, type: string, jsonPath: '.status.conditions[?(@.type=="Degraded")].status'}
    - {name: Since, type: date, jsonPath: '.status.conditions[?(@.type=="Available")].lastTransitionTime'}
    schema:
      openAPIV3Schema:
        description: The health and version of an operator, as that operator reports them.
        type: object
        x-kubernetes-preserve-unknown-fields: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "cluster-cloud-operator:infrastructure"}
rules:
# RBAC cannot limit create by name.
- apiGroups: [config.openshift.io]
  resources: [infrastructures]
  verbs: [create]
- apiGroups: [config.openshift.io]
  resources: [infrastructures, infrastructures/status]
  resourceNames: [cluster]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "cluster-cloud-operator:infrastructure"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-cloud-operator:infrastructure"}
subjects:
- {kind: ServiceAccount, namespace: openshift-cloud-controller-manager-operator, name: cluster-cloud-controller-manager}
