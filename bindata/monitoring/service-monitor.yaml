apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: cluster-cloud-operator
  namespace: openshift-cloud-controller-manager-operator
spec:
  selector:
    matchLabels: {app: cloud-manager-operator}
  endpoints:
  - port: metrics
    scheme: https
    interval: 30s
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    {{- if .Standalone }}
    # Only OpenShift has a service CA to replace the self-signed certificate.
    tlsConfig: {insecureSkipVerify: true}
    {{- else }}
    tlsConfig:
      caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
      serverName: cloud-controller-manager-operator.openshift-cloud-controller-manager-operator.svc
    {{- end }}
