apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: cloud-controller-manager
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
spec: {}
status:
  versions:
  - {name: operator, version: "0.0.1-snapshot"}
  # For must-gather, should the operator never start.
  relatedObjects:
  - {group: "", resource: namespaces, name: openshift-cloud-controller-manager}
  - {group: "", resource: namespaces, name: openshift-cloud-controller-manager-operator}
  - {group: config.openshift.io, resource: clusteroperators, name: cloud-controller-manager}
