apiVersion: v1
kind: ConfigMap
metadata:
  name: cloud-controller-manager-images
  namespace: openshift-cloud-controller-manager-operator
  annotations:
    capability.openshift.io/name: CloudControllerManager
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
data:
  images.json: |
    {
      "cloudControllerManagerOperator": "placeholder.invalid/cluster-cloud-controller-manager-operator",
      "cloudControllerManagerAWS": "placeholder.invalid/aws-cloud-controller-manager",
      "cloudControllerManagerAzure": "placeholder.invalid/azure-cloud-controller-manager",
      "cloudNodeManagerAzure": "placeholder.invalid/azure-cloud-node-manager",
      "cloudControllerManagerGCP": "placeholder.invalid/gcp-cloud-controller-manager",
      "cloudControllerManagerIBM": "placeholder.invalid/ibm-cloud-controller-manager",
      "cloudControllerManagerNutanix": "placeholder.invalid/nutanix-cloud-controller-manager",
      "cloudControllerManagerOpenStack": "placeholder.invalid/openstack-cloud-controller-manager",
      "cloudControllerManagerPowerVS": "placeholder.invalid/powervs-cloud-controller-manager",
      "cloudControllerManagerVSphere": "placeholder.invalid/vsphere-cloud-controller-manager",
      "clusterAutoscaler": "placeholder.invalid/upstream-cluster-autoscaler"
    }
