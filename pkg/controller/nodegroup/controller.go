// Package nodegroup runs the engine for each NodeGroup, and reads the cloud for all of them together.
package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/groups"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/nodegroup"
)

type pass = groups.Pass[*v1alpha1.NodeGroup]

type reconciler struct {
	*groups.Tools
	queue  *groups.Queue[*v1alpha1.NodeGroup, nodegroup.Memory]
	poller *poller
}

// Add adds the controller, its watches, and the reading of the cloud.
func Add(mgr manager.Manager, tools *groups.Tools) error {
	r := &reconciler{Tools: tools}
	r.queue = &groups.Queue[*v1alpha1.NodeGroup, nodegroup.Memory]{
		Tools: tools, Name: "nodegroup", LogKey: "nodeGroup", Objects: tools.NodeGroups, Reconcile: r.reconcile,
	}
	r.poller = newPoller(tools, r.queue.Wake)
	tools.Nodes.OnChange(r.nodeChanged)
	return errors.Join(r.queue.SetupWithManager(mgr),
		mgr.Add(manager.RunnableFunc(r.poller.pollGroups)), mgr.Add(manager.RunnableFunc(r.poller.pollNotices)))
}

// nodeChanged wakes a Node's group for a real change, so a heartbeat causes no pass.
func (r *reconciler) nodeChanged(before, after *corev1.Node) {
	name := ""
	for _, n := range []*corev1.Node{after, before} {
		if n != nil && n.Labels[v1alpha1.NodeGroupLabel] != "" {
			name = n.Labels[v1alpha1.NodeGroupLabel]
		}
	}
	cameOrWent := before == nil || after == nil || before.Spec.ProviderID != after.Spec.ProviderID
	if _, known := r.NodeGroups.Get(name); !known {
		if cameOrWent && after != nil {
			// Read the cloud, since only it can tell which group the Node belongs to.
			r.poller.readAllSoon()
		}
		return
	}
	// Read the cloud again only for an event that can lead to a change there. Our own labels cannot.
	concernsCloud := cameOrWent || node.Usable(before) != node.Usable(after) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		before.Annotations[v1alpha1.RetireAnnotation] != after.Annotations[v1alpha1.RetireAnnotation]
	if concernsCloud {
		r.poller.outdate(name, cameOrWent)
	}
	if concernsCloud || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
		!equality.Semantic.DeepEqual(node.GPUs(before), node.GPUs(after)) {
		r.queue.Wake(name)
	}
}

func (r *reconciler) reconcile(ctx context.Context, p *pass, memory *nodegroup.Memory) (time.Duration, error) {
	if p.Released() {
		return 0, nil
	}
	if err := r.rekeyTaints(ctx, p.Object); err != nil {
		return 0, fmt.Errorf("bringing the managed fields of its taints up to date: %w", err)
	}
	report, observed := r.run(ctx, p, memory)
	r.poller.record(p.Object.Name, observed, report.Busy())
	if errors.Is(ctx.Err(), context.Canceled) || p.Released() {
		return 0, nil
	}
	var err error
	before, after := p.Object.Status, report.WithConditions(p.Object.Generation, r.Clock.Now())
	if !equality.Semantic.DeepEqual(before, after) {
		p.Object.Status = after
		err = p.StoreStatus(before.Findings, after.Findings)
	}
	again, err := p.NextPass(report.Outcome, err)
	if opens := after.NextWindow; opens != nil && opens.After(r.Clock.Now()) {
		again = min(again, opens.Sub(r.Clock.Now()))
	}
	return again, err
}

// run observes, plans, acts and reports.
func (r *reconciler) run(ctx context.Context, p *pass, memory *nodegroup.Memory) (_ nodegroup.Report, observed bool) {
	notBefore := r.poller.notBefore(ctx, p.Object.Name)
	around, err := r.Surroundings(ctx, p.Inputs)
	if err != nil {
		return nodegroup.Unobserved(p.Object, err), false
	}
	// A kind that cannot be listed concerns only a group that takes its version from there, which says so.
	statefulGroups, _ := r.StatefulGroups.List(ctx)
	o, cloud, err := nodegroup.Observe(ctx, nodegroup.Sources{
		Inputs: p.Inputs, Facts: around.Facts, Identity: around.Identity, Provider: around.Provider, Nodes: around.Nodes,
		StatefulGroups: statefulGroups, NotBefore: notBefore, Now: r.Clock.Now(),
	}, p.Object, *memory)
	if err != nil {
		return nodegroup.Unobserved(p.Object, err), false
	}
	plan := nodegroup.NewPlan(o)

	actor := nodegroup.Actor{Drainer: p.Drainer(ctx)}
	result := nodegroup.Result{Errors: []error{r.prepare(ctx, p, o, plan)}}
	mayAct := result.Errors[0] == nil
	if mayAct {
		result = actor.Act(ctx, o, cloud, plan)
	}
	*memory = o.Remember(result)

	report := nodegroup.NewReport(o, plan, result)
	if mayAct && report.Finished && p.CloudHasCaughtUp() {
		report.Outcome = report.With(r.finish(ctx, p, actor))
	}
	return report, true
}

// prepare writes what must be on the NodeGroup before the cloud is changed.
func (r *reconciler) prepare(ctx context.Context, p *pass, o *nodegroup.Observation, plan nodegroup.Plan) error {
	if err := p.Managed(ctx); err != nil {
		return err
	}
	if plan.AddFinalizer {
		if err := p.AddFinalizer(ctx); err != nil {
			return err
		}
	}
	if o.Cloud.Record.Claim == o.Claim {
		return p.EndAdoption(ctx)
	}
	return nil
}

func (r *reconciler) finish(ctx context.Context, p *pass, actor nodegroup.Actor) error {
	all, err := r.NodeGroups.List(ctx)
	if err == nil && !slices.ContainsFunc(all, func(other *v1alpha1.NodeGroup) bool { return other.DeletionTimestamp == nil }) {
		err = actor.DeleteSeed(ctx)
	}
	if err != nil {
		return err
	}
	return p.RemoveFinalizer(ctx)
}
