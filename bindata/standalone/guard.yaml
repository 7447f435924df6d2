# Many objects that follow have the names of OpenShift's own. This comes first, and on OpenShift refuses them.
#
# No webhook is ever called: a condition is false, or it fails with its message, and a failure refuses the request.
# A ValidatingAdmissionPolicy would say so more plainly, but takes a second to come into force, in which all is applied.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: cluster-cloud-operator-not-on-openshift}
webhooks:
- name: objects.not-on-openshift.clustercloud.io
  rules:
  - {operations: [UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}
  objectSelector: &printed
    matchLabels: {app.kubernetes.io/part-of: cluster-cloud-operator}
  matchConditions:
  - name: not-printed-before
    expression: oldObject.metadata.?labels[?'app.kubernetes.io/part-of'].orValue('') != 'cluster-cloud-operator'
  - name: made-by-openshift
    expression: oldObject.metadata.?annotations.orValue({}).exists(key, key.contains('openshift.io/'))
  - &refuse
    name: refuse
    expression: "{'': true}['This cluster is OpenShift, and the output of install is not for it. See docs/install.md.']"
  clientConfig: &nowhere {url: "https://never-called.invalid"}
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
# OpenShift's cloud config and credentials have no mark of their own, but their namespaces were refused our label.
- name: namespaces.not-on-openshift.clustercloud.io
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced}
  objectSelector: *printed
  namespaceSelector:
    matchExpressions:
    - {key: app.kubernetes.io/part-of, operator: NotIn, values: [cluster-cloud-operator]}
    - key: kubernetes.io/metadata.name
      operator: In
      values: [openshift-config, openshift-config-managed, openshift-cloud-controller-manager, openshift-cloud-controller-manager-operator]
  matchConditions: [*refuse]
  clientConfig: *nowhere
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
