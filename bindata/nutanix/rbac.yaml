# The provider reads its Secret and trust bundle, and labels Nodes, as this account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nutanix-cloud-controller-manager
  namespace: openshift-cloud-controller-manager
rules:
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nutanix-cloud-controller-manager:nutanix-cloud-controller-manager
  namespace: openshift-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nutanix-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: cloud-provider-nutanix}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nutanix-cloud-controller-manager
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nutanix-cloud-controller-manager:nutanix-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nutanix-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: cloud-provider-nutanix}
