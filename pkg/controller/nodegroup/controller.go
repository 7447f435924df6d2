// Package nodegroup makes the cloud and the Nodes follow the NodeGroups. A pass looks at all groups with a few
// calls, takes one step for each, and remembers nothing that a successor would need.
package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/pace"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// autoscalerLagTicks covers the minute for which the autoscaler caches the groups, and one of its loops.
const autoscalerLagTicks = 9

// Reconciler keeps the NodeGroups.
type Reconciler struct {
	*tend.Tools
	// published is when each group's token was last created, which only saves asking again.
	published map[string]publication
}

// pass is what all groups share in one pass.
type pass struct {
	*Reconciler
	facts    *cluster.Facts
	provider provider.Provider
	nodes    provider.NodeIndex
	// liveNodes asks the API server, at most once, before a machine is taken for one without a Node.
	liveNodes func() (provider.NodeIndex, error)
	// remaining counts the groups that are not being deleted.
	remaining int
}

// SetupWithManager adds the controller and its watches.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.published = map[string]publication{}
	return builder.ControllerManagedBy(mgr).Named("nodegroup").
		WithOptions(controller.Options{ReconciliationTimeout: 10 * time.Minute}).
		WatchesRawSource(r.Inputs.Source(pace.Request)).
		Watches(&v1alpha1.NodeGroup{}, pace.Enqueue, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Node{}, pace.Enqueue, builder.WithPredicates(r.nodeMatters())).
		Complete(pace.Passes(r.Tick, r.pass))
}

func (r *Reconciler) pass(ctx context.Context) (again time.Duration, err error) {
	var list v1alpha1.NodeGroupList
	if err := r.Client.List(ctx, &list); err != nil || len(list.Items) == 0 {
		return 0, err
	}
	p := &pass{Reconciler: r, liveNodes: sync.OnceValues(func() (provider.NodeIndex, error) { return r.listLiveNodes(ctx) })}
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			p.remaining++
		}
	}
	observed, observeErr := p.observe(ctx, list.Items)

	again = tend.RestTicks * r.Tick
	var errs []error
	for i := range list.Items {
		g := &group{pass: p, Group: tend.Group[*v1alpha1.NodeGroup]{
			Object: &list.Items[i], LogKey: "nodeGroup", Tools: r.Tools,
		}}
		if g.Fail(observeErr); observeErr == nil {
			g.cloud = observed[i]
			g.reconcile(ctx)
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if err := g.writeStatus(ctx); err != nil {
			errs = append(errs, fmt.Errorf("writing the status of NodeGroup %s: %w", g.Object.Name, err))
		}
		again = min(again, g.NextLook(r.Tick))
	}
	return again, errors.Join(errs...)
}

func (p *pass) observe(ctx context.Context, groups []v1alpha1.NodeGroup) (observed []provider.Group, err error) {
	if p.facts, err = platform.ReadFacts(ctx, p.Inputs, p.Release, p.Clock.Now()); err != nil {
		return nil, err
	}
	if p.provider, err = p.Connect(ctx, p.facts, p.Inputs); err != nil {
		return nil, err
	}
	if observed, err = p.provider.Observe(ctx, groups); err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	err = p.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	p.nodes = provider.IndexNodes(nodes.Items)
	return observed, err
}

func (r *Reconciler) listLiveNodes(ctx context.Context) (provider.NodeIndex, error) {
	var nodes []corev1.Node
	if err := cluster.ListInPages(ctx, r.Live, func(page *corev1.NodeList) {
		for _, node := range page.Items {
			node.Annotations, node.ManagedFields, node.Status = nil, nil, corev1.NodeStatus{Addresses: node.Status.Addresses}
			nodes = append(nodes, node)
		}
	}); err != nil {
		return provider.NodeIndex{}, fmt.Errorf("listing Nodes: %w", err)
	}
	return provider.IndexNodes(nodes), nil
}
