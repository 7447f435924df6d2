package stateful

import (
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// CheckCluster refuses to take the place of OpenShift's own masters, or to join their etcd.
func CheckCluster(group *v1alpha1.StatefulNodeGroup, facts *cluster.Facts) *fault.Fault {
	if facts.Standalone || group.Spec.Role != v1alpha1.RoleControlPlane && group.Spec.ExistingCluster == nil {
		return nil
	}
	return fault.Invalid("OpenShiftControlPlane", "OpenShift's etcd operator owns its masters and their etcd members: use a ControlPlaneMachineSet. "+
		"On a kubeadm cluster, annotate Infrastructure cluster with %s=true", cluster.StandaloneAnnotation)
}
