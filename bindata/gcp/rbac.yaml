# The provider reports on load balancers as this account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gcp-cloud-controller-manager
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch, update]
- apiGroups: [""]
  resources: [services/status]
  verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gcp-cloud-controller-manager:cloud-provider
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gcp-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: cloud-provider}
