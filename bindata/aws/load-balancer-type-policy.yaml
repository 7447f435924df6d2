# The CCM cannot turn one type of load balancer into another: it would leave the old one behind.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: openshift-cloud-controller-manager-cloud-provider-aws
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services]}
  validations:
  - expression: >-
      object.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-type'] ==
      oldObject.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-type']
    message: >-
      service.beta.kubernetes.io/aws-load-balancer-type cannot be added, removed or changed on an existing Service:
      create a new Service of the type that you want
    reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: openshift-cloud-controller-manager-cloud-provider-aws
spec:
  policyName: openshift-cloud-controller-manager-cloud-provider-aws
  validationActions: [Deny]
