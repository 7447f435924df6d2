# OpenShift's own operator is admin of the operands' namespace. This one has a narrower Role.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-cloud-controller-manager
  namespace: openshift-cloud-controller-manager
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
    release.openshift.io/delete: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
