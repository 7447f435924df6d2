package awssim

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

// NodeGroup returns a group of m5.large machines in the network, with the built-in user data.
func (n *Network) NodeGroup(name string, minSize, maxSize int32) *v1alpha1.NodeGroup {
	return &v1alpha1.NodeGroup{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.NodeGroupSpec{MinSize: minSize, MaxSize: &maxSize, AWS: &v1alpha1.AWSNodeGroup{
			AWSMachine: v1alpha1.AWSMachine{ImageID: n.ImageID, InstanceTypes: []string{"m5.large"}, SecurityGroupIDs: []string{n.SecurityGroupID}},
			SubnetIDs:  append([]string{}, n.SubnetIDs...),
		}},
	}
}
