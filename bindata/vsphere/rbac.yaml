# The provider reads its Secret, and follows and labels Nodes, as this account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vsphere-cloud-controller-manager
  namespace: openshift-cloud-controller-manager
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vsphere-cloud-controller-manager:vsphere-cloud-controller-manager
  namespace: openshift-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vsphere-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vsphere-cloud-controller-manager
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [update]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-cloud-controller-manager:vsphere-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vsphere-cloud-controller-manager:cloud-controller-manager
  namespace: openshift-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-cloud-controller-manager:cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
