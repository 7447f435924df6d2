// Package statefulnodegroup runs the engine for each StatefulNodeGroup. A pass takes at most one disruptive step,
// and needs no memory: its state is in the cloud's tags, etcd and the status.
package statefulnodegroup

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/groups"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

type pass = groups.Pass[*v1alpha1.StatefulNodeGroup]

type reconciler struct {
	*groups.Tools
	// announcing lets one group at a time announce a replacement, so that two which share an etcd never both do.
	announcing sync.Mutex
	queue      *groups.Queue[*v1alpha1.StatefulNodeGroup, backups]
}

// Add adds the controller and its watches.
func Add(mgr manager.Manager, tools *groups.Tools) error {
	r := &reconciler{Tools: tools}
	r.queue = &groups.Queue[*v1alpha1.StatefulNodeGroup, backups]{
		Tools: tools, Name: "statefulnodegroup", LogKey: "statefulNodeGroup", Objects: tools.StatefulGroups, Reconcile: r.reconcile,
	}
	return r.queue.SetupWithManager(mgr)
}

func (r *reconciler) reconcile(ctx context.Context, p *pass, backups *backups) (time.Duration, error) {
	if p.Released() {
		return 0, nil
	}
	report, o := r.run(ctx, p, backups)
	if errors.Is(ctx.Err(), context.Canceled) || p.Released() {
		return 0, nil
	}
	before, after := p.Object.Status, report.WithConditions(p.Object.Generation, r.Clock.Now())
	if equality.Semantic.DeepEqual(before, after) {
		return p.NextPass(report.Outcome, nil)
	}
	if after.Replacing != nil && !equality.Semantic.DeepEqual(before.Replacing, after.Replacing) {
		r.announcing.Lock()
		defer r.announcing.Unlock()
		others, err := r.others(ctx)
		if err != nil || before.Replacing == nil && o.NeighbourReplacing(others) {
			return r.Tick / 5, err
		}
		// The machine goes in the next pass.
		report.Stale = true
	}
	p.Object.Status = after
	return p.NextPass(report.Outcome, p.StoreStatus(before.Findings, after.Findings))
}

// others asks the API server, since the cache may lack another group's latest announcement.
func (r *reconciler) others(ctx context.Context) ([]*v1alpha1.StatefulNodeGroup, error) {
	cached, err := r.StatefulGroups.List(ctx)
	if err != nil || len(cached) < 2 {
		return nil, err
	}
	return stored.List[v1alpha1.StatefulNodeGroup](ctx, r.Live)
}

// run observes, plans, acts and reports. The observation is nil if the group could not be read.
func (r *reconciler) run(ctx context.Context, p *pass, backups *backups) (stateful.Report, *stateful.Observation) {
	around, err := r.Surroundings(ctx, p.Inputs)
	others, othersErr := r.others(ctx)
	if err != nil || othersErr != nil {
		return stateful.Unobserved(p.Object, cmp.Or(err, othersErr)), nil
	}
	o, cloud, err := stateful.Observe(ctx, stateful.Sources{
		Inputs: p.Inputs, Facts: around.Facts, Identity: around.Identity, Provider: around.Provider, Nodes: around.Nodes,
		Pods: r.Live, Others: others, Backups: backups.result(), Now: r.Clock.Now(),
	}, p.Object)
	if err != nil {
		return stateful.Unobserved(p.Object, err), nil
	}
	name := p.Object.Name
	backups.startIfDue(p, o, func() { r.queue.Wake(name) })
	plan := stateful.NewPlan(o)
	if err := r.prepare(ctx, p, o, plan); err != nil {
		return stateful.NewReport(o, stateful.Plan{Outcome: plan.Outcome}, stateful.Result{Errors: []error{err}}), o
	}
	actor := stateful.Actor{Drainer: p.Drainer(ctx)}
	report := stateful.NewReport(o, plan, actor.Act(ctx, o, cloud, plan))
	if report.Finished && p.CloudHasCaughtUp() {
		report.Outcome = report.With(p.RemoveFinalizer(ctx))
	}
	return report, o
}

// prepare writes what must be on the group before the cloud is changed.
func (r *reconciler) prepare(ctx context.Context, p *pass, o *stateful.Observation, plan stateful.Plan) error {
	if err := p.Managed(ctx); err != nil || !plan.AddFinalizer {
		return err
	}
	if err := p.AddFinalizer(ctx); err != nil || !o.Claimed() {
		return err
	}
	return p.EndAdoption(ctx)
}
