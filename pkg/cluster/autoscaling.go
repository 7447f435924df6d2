package cluster

import (
	"context"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

// Autoscaling is what the autoscaler depends on besides the other facts.
type Autoscaling struct {
	// JoinTimeout is the longest of the groups that can scale.
	JoinTimeout time.Duration
	Credentials Source
	// Identity keeps the autoscaler to the groups that this cluster has claimed.
	Identity Identity
	// Err is set if the groups or the identity could not be read.
	Err error
}

// ReadAutoscaling fills in Autoscaling. It reads nothing unless some group can scale.
func (f *Facts) ReadAutoscaling(ctx context.Context, from Getter, groups []*v1alpha1.NodeGroup) {
	f.HasNodeGroups = len(groups) > 0
	var longest time.Duration
	for _, group := range groups {
		if group.CanScale() {
			longest = max(longest, group.JoinTimeout())
		}
	}
	f.Autoscaling = nil
	if longest > 0 {
		f.Autoscaling = &Autoscaling{JoinTimeout: longest, Credentials: ReadSecret(ctx, from, Namespace, FleetCredentials)}
		f.Autoscaling.Identity, f.Autoscaling.Err = f.ReadIdentity(ctx, from)
	}
}
