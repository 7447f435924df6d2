apiVersion: v1
kind: Pod
metadata:
  name: {{ json .Name }}
  namespace: kube-system
spec:
  priorityClassName: system-cluster-critical
  hostNetwork: true
  # Only root can read the host's kubeconfig and credentials.
  securityContext: {runAsUser: 0}
  tolerations:
  - operator: Exists
  containers:
  - {{ template "container" . }}
  volumes: {{ json .Volumes }}
