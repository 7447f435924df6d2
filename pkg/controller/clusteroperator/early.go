package clusteroperator

import (
	"context"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

// DeployEarly applies the CCM before the manager starts, so that tainted Nodes do not wait for caches that grow with
// the cluster. It prunes nothing, and leaves whatever is amiss to the first pass, which reports it.
func (r *Reconciler) DeployEarly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	// A get takes half the time of starting a watch.
	facts, err := platform.ReadFacts(ctx, r.live, r.Release, r.Clock.Now())
	// Without OpenShift, the first pass may have to bring Infrastructure up to date.
	if err != nil || facts.Standalone || facts.Settings.ManagementState == v1alpha1.Unmanaged {
		return
	}
	for _, bundle := range render.SteadyState(facts).Bundles {
		for _, object := range bundle.Objects {
			if _, err := r.applier.Ensure(ctx, object); err != nil {
				return
			}
		}
	}
}
