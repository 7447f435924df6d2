apiVersion: v1
kind: Service
metadata:
  name: cloud-controller-manager-operator
  namespace: openshift-cloud-controller-manager-operator
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
    service.beta.openshift.io/serving-cert-secret-name: cloud-controller-manager-operator-tls
  labels:
    app: cloud-manager-operator
spec:
  type: ClusterIP
  clusterIP: None
  selector:
    k8s-app: cloud-manager-operator
  ports:
  - {name: metrics, port: 9258, targetPort: metrics}
