apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: network-tier-annotation-validation-policy
spec:
  {{ template "changed-annotation" "cloud.google.com/network-tier" }}
  validations:
  - expression: "!variables.changed || variables.value in ['Standard', 'Premium']"
    message: cloud.google.com/network-tier must be Standard or Premium
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: network-tier-annotation-binding
spec:
  policyName: network-tier-annotation-validation-policy
  validationActions: [Deny]
