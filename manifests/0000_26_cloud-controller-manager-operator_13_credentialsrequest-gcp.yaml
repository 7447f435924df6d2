apiVersion: cloudcredential.openshift.io/v1
kind: CredentialsRequest
metadata:
  name: openshift-gcp-ccm
  namespace: openshift-cloud-credential-operator
  annotations:
    capability.openshift.io/name: CloudCredential+CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
spec:
  secretRef: {namespace: openshift-cloud-controller-manager, name: gcp-ccm-cloud-credentials}
  serviceAccountNames: [cloud-controller-manager]
  providerSpec:
    apiVersion: cloudcredential.openshift.io/v1
    kind: GCPProviderSpec
    skipServiceCheck: true
    permissions:
    - compute.addresses.create
    - compute.addresses.createInternal
    - compute.addresses.delete
    - compute.addresses.deleteInternal
    - compute.addresses.get
    - compute.addresses.list
    - compute.addresses.use
    - compute.addresses.useInternal
    - compute.firewalls.create
    - compute.firewalls.delete
    - compute.firewalls.get
    - compute.firewalls.update
    - compute.forwardingRules.create
    - compute.forwardingRules.delete
    - compute.forwardingRules.get
    - compute.healthChecks.create
    - compute.healthChecks.delete
    - compute.healthChecks.get
    - compute.healthChecks.update
    - compute.healthChecks.useReadOnly
    - compute.httpHealthChecks.create
    - compute.httpHealthChecks.delete
    - compute.httpHealthChecks.get
    - compute.httpHealthChecks.update
    - compute.httpHealthChecks.useReadOnly
    - compute.instanceGroups.create
    - compute.instanceGroups.delete
    - compute.instanceGroups.get
    - compute.instanceGroups.list
    - compute.instanceGroups.update
    - compute.instanceGroups.use
    - compute.instances.get
    - compute.instances.list
    - compute.instances.use
    - compute.networks.updatePolicy
    - compute.regionBackendServices.create
    - compute.regionBackendServices.delete
    - compute.regionBackendServices.get
    - compute.regionBackendServices.update
    - compute.regionBackendServices.use
    - compute.subnetworks.use
    - compute.targetPools.addInstance
    - compute.targetPools.create
    - compute.targetPools.delete
    - compute.targetPools.get
    - compute.targetPools.removeInstance
    - compute.targetPools.use
    - compute.zones.list
