{{- if eq .Platform.Name "azure" -}}
# The node manager runs on every Node, and its role lets it change them all.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: openshift-cloud-controller-manager-cloud-provider-azure-node-admission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
  - name: is-node-manager
    expression: request.userInfo.username == 'system:serviceaccount:openshift-cloud-controller-manager:cloud-node-manager'
  validations:
  - expression: object.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    message: the cloud-node-manager may update only the Node that its token names, in the claim authentication.kubernetes.io/node-name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: openshift-cloud-controller-manager-cloud-provider-azure-node-admission
spec:
  policyName: openshift-cloud-controller-manager-cloud-provider-azure-node-admission
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: azure-load-balancer-tcp-idle-timeout-annotation-validation-policy
spec:
  {{ template "changed-annotation" "service.beta.kubernetes.io/azure-load-balancer-tcp-idle-timeout" }}
  validations:
  - expression: "!variables.changed || variables.value.matches('^0*([4-9]|[1-9][0-9]|100)$')"
    message: service.beta.kubernetes.io/azure-load-balancer-tcp-idle-timeout must be a whole number of minutes from 4 to 100
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: azure-load-balancer-tcp-idle-timeout-validation-annotation-binding
spec:
  policyName: azure-load-balancer-tcp-idle-timeout-annotation-validation-policy
  validationActions: [Deny]
{{- end }}
