// Package statefulnodegroup makes the cloud and etcd follow the StatefulNodeGroups. A pass takes at most one
// disruptive step for each, and remembers nothing: its state is in the cloud's tags, etcd and the status.
package statefulnodegroup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/pace"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
)

// Reconciler keeps the StatefulNodeGroups.
type Reconciler struct {
	*tend.Tools
}

// SetupWithManager adds the controller and its watches.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("statefulnodegroup").
		WithOptions(controller.Options{ReconciliationTimeout: 10 * time.Minute}).
		WatchesRawSource(r.Inputs.Source(pace.Request)).
		Watches(&v1alpha1.StatefulNodeGroup{}, pace.Enqueue, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(pace.Passes(r.Tick, r.pass))
}

func (r *Reconciler) pass(ctx context.Context) (again time.Duration, err error) {
	var list v1alpha1.StatefulNodeGroupList
	if err := r.Client.List(ctx, &list); err != nil || len(list.Items) == 0 {
		return 0, err
	}
	again = tend.RestTicks * r.Tick
	var errs []error
	for i := range list.Items {
		g := &group{Group: tend.Group[*v1alpha1.StatefulNodeGroup]{
			Object: &list.Items[i], LogKey: "statefulNodeGroup", Tools: r.Tools,
		}}
		g.replacing = g.Object.Status.Replacing
		if g.Fail(g.reconcile(ctx)); ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if err := g.writeStatus(ctx); err != nil {
			errs = append(errs, fmt.Errorf("writing the status of StatefulNodeGroup %s: %w", g.Object.Name, err))
		}
		again = min(again, g.NextLook(r.Tick))
	}
	return again, errors.Join(errs...)
}
