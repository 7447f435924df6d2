# The roles are in the release's manifests. They are bound only while the autoscaler runs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-autoscaler
  namespace: openshift-cloud-controller-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-cloud-operator:cluster-autoscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-cloud-operator:cluster-autoscaler"}
subjects:
- {kind: ServiceAccount, namespace: openshift-cloud-controller-manager, name: cluster-autoscaler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-autoscaler
  namespace: openshift-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-autoscaler}
subjects:
- {kind: ServiceAccount, namespace: openshift-cloud-controller-manager, name: cluster-autoscaler}
---
# The cloud, a proxy and the API server may each be at any address and port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cluster-autoscaler
  namespace: openshift-cloud-controller-manager
spec:
  podSelector:
    matchLabels: {k8s-app: cluster-autoscaler}
  policyTypes: [Egress]
  egress:
  - {}
