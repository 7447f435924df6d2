package story

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
)

// addNodeGroup makes a group of a fixed size, because no registry serves the autoscaler's binary.
func (s *Story) addNodeGroup(ctx context.Context) error {
	s.say("A NodeGroup becomes an Auto Scaling group, and its machines become labelled Nodes")
	group := s.AWS.Network.NodeGroup("batch", 2, 2)
	group.Spec.Labels = map[string]v1alpha1.LabelValue{"team": "batch"}
	group.Spec.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}}
	// On OpenShift, the installer and the cloud-credential-operator write these.
	secrets := []*corev1.Secret{
		{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-machine-api", Name: "worker-user-data"},
			StringData: map[string]string{"userData": `{"ignition":{"version":"3.4.0"}}`}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.FleetCredentials},
			StringData: map[string]string{"aws_access_key_id": awssim.AccessKeyID, "aws_secret_access_key": awssim.SecretAccessKey}},
	}
	c := s.Cluster.Client
	if err := errors.Join(c.Create(ctx, secrets[0]), c.Create(ctx, secrets[1]), c.Create(ctx, group)); err != nil {
		return err
	}

	var instances []awssim.Instance
	awaitReason := func(reason string) error {
		return s.Operator.Await(ctx, func() (err error) {
			instances, err = s.AWS.Instances(ctx, "aws:autoscaling:groupName", clusterName+"-batch")
			err = errors.Join(err, c.Get(ctx, client.ObjectKeyFromObject(group), group))
			if ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != reason || len(instances) != 2 {
				return errors.Join(err, fmt.Errorf("want %s and 2 instances, got %+v and %d", reason, ready, len(instances)))
			}
			return err
		})
	}
	if err := errors.Join(awaitReason("WaitingForNodes"), s.show(ctx, "get", "nodegroups")); err != nil {
		return err
	}
	for _, instance := range instances {
		s.Machines = append(s.Machines, Machine{instance.PrivateDNSName, instance.ProviderID(), instance.Zone})
		if err := s.Runner.RegisterNode(ctx, instance.PrivateDNSName, "worker"); err != nil {
			return err
		}
	}
	return errors.Join(awaitReason("AsExpected"), s.initialized(ctx), s.show(ctx, "get", "nodegroups"), s.show(ctx, "get", "nodes", "-l", "team=batch", "-o",
		"custom-columns=NAME:.metadata.name,TAINTS:.spec.taints[*].key,PROVIDER-ID:.spec.providerID"))
}
