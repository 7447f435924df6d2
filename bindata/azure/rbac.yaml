# The provider locks load balancers against concurrent changes as this account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: azure-cloud-provider
  namespace: kube-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [aks-managed-resource-locker]
  verbs: [get, list, update]
# RBAC cannot limit create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: azure-cloud-provider:azure-cloud-provider
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: azure-cloud-provider}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: azure-cloud-provider}
{{- if eq .Platform.Name "azure" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: azure-cloud-controller-manager
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloud-controller-manager:azure-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: azure-cloud-controller-manager}
subjects:
- {kind: ServiceAccount, namespace: openshift-cloud-controller-manager, name: cloud-controller-manager}
{{- end }}
