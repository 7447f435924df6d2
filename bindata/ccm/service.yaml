apiVersion: v1
kind: Service
metadata:
  name: {{ json .ServiceName }}
  namespace: openshift-cloud-controller-manager
  labels:
    k8s-app: {{ json .ServiceName }}
spec:
  type: ClusterIP
  selector:
    infrastructure.openshift.io/cloud-controller-manager: {{ json .Platform.Type }}
  ports:
  - {name: https, port: 10258, targetPort: 10258}
