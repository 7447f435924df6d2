# OpenShift's cluster-reader takes in the rules of each role with this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-cloud-operator:reader
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
  labels:
    rbac.authorization.k8s.io/aggregate-to-cluster-reader: "true"
rules:
- apiGroups: [clustercloud.io]
  resources: [cloudoperators, nodegroups, statefulnodegroups]
  verbs: [get, list, watch]
