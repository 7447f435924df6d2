package statefulnodegroup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// group is one StatefulNodeGroup in one pass.
type group struct {
	tend.Group[*v1alpha1.StatefulNodeGroup]

	cloud stateful.Group
	// view is nil if the cloud could not be read.
	view     *stateful.View
	userData stateful.UserData
	nodes    []corev1.Node
	warnings []*fault.Fault
	// replacing is what the status is to say.
	replacing *v1alpha1.Replacement
}

func (g *group) reconcile(ctx context.Context) error {
	if g.Gone() {
		return nil
	}
	if err := g.observe(ctx); err != nil {
		return err
	}
	refused := len(g.Problems) > 0
	if !g.Deleting() {
		g.Problems = append(g.Problems, g.view.Problems(g.Clock.Now())...)
	}
	switch err := g.Managed(ctx); {
	case err != nil:
		return err
	case g.Deleting():
		return g.finalize(ctx)
	case refused:
		return nil
	}
	// Only now, so that deleting a group that was refused deletes nothing.
	if err := g.AddFinalizer(ctx); err != nil {
		return err
	}
	complete, err := stateful.EnsureAll(ctx, g.Gate(ctx), g.cloud, g.Object, g.view.Members, g.userData)
	if err != nil || !complete || g.Changed {
		// No machine goes before a fresh look has shown that its successor will be as specified.
		g.Wait = fault.New("Applying", "bringing the members' cloud objects in line with the spec")
		return err
	}
	step := g.view.Next()
	g.replacing = step.Replacing
	return g.take(ctx, step)
}

// observe fills in the view, and the problems that keep the spec from being applied.
func (g *group) observe(ctx context.Context) error {
	facts, err := platform.ReadFacts(ctx, g.Inputs, g.Release, g.Clock.Now())
	if err != nil {
		return err
	}
	if refusal := stateful.CheckCluster(g.Object, facts); refusal != nil && !g.Deleting() {
		return refusal
	}
	connected, err := g.Connect(ctx, facts, g.Inputs)
	if err != nil {
		return err
	}
	if g.cloud, err = connected.ObserveMembers(ctx, g.Object); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := g.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if !g.Deleting() {
		maker := userdata.Maker{From: g.Inputs, Facts: facts, Provider: connected}
		if g.userData, err = maker.ForMembers(ctx, g.Object, connected.MemberEnvironment()); err != nil {
			g.Problems = append(g.Problems, fault.From(err, "UserDataMissing"))
		}
	}
	state := g.cloud.Inspect(g.userData)
	g.nodes, g.view = nodes.Items, stateful.Look(ctx, g.Inputs, g.Object, state.Members)
	if !g.Deleting() {
		g.Problems, g.warnings = append(g.Problems, state.Problems...), append(g.view.Warnings(), state.Warnings...)
		if refusal := stateful.CheckFounding(g.Object, state.Members); refusal != nil {
			g.Problems = append(g.Problems, refusal)
		}
	}
	return nil
}

func (g *group) take(ctx context.Context, step stateful.Step) error {
	switch step.Action {
	case stateful.Rest:
		return g.cancelDrains(ctx)
	case stateful.Wait:
		g.Wait = fault.New("WaitingForMembers", "%s", step.Message)
		return nil
	}
	g.Wait = fault.New("ChangingMembers", "%s", step.Message)
	if step.Action == stateful.Announce {
		// The status is written under an optimistic lock, so two replicas cannot announce one machine each.
		g.Changed = true
		return nil
	}
	m, gate := step.Member, g.Gate(ctx)
	// Draining the only master would evict this operator, which could then run nowhere to finish the job.
	if !g.areWholeControlPlane(m) {
		if empty, err := g.drain(ctx, m); err != nil || !empty {
			return err
		}
	}
	switch step.Action {
	case stateful.Terminate:
		return g.cloud.Terminate(ctx, gate, m.Name)
	case stateful.ReplaceVolume:
		return g.cloud.ReplaceVolume(ctx, gate, m.Name)
	case stateful.Dismantle:
		_, err := g.cloud.Delete(ctx, gate, m.Name, g.view.Fate(m))
		return err
	}
	return gate("remove member "+m.Name+" from etcd", func() error {
		if err := g.view.RemoveFromEtcd(ctx, m); err != nil {
			// etcd has checks of its own, such as that its members have been connected for some seconds.
			return fault.New(provider.ReasonCloudCatchingUp, "etcd does not let member %s go yet: %v", m.Name, err)
		}
		return nil
	})
}

func (g *group) nodesOf(m stateful.Member) []*corev1.Node {
	if m.Instance == nil {
		return nil
	}
	return provider.IndexNodes(g.nodes).Of(*m.Instance)
}

// drain takes the next step, and reports whether the member's Node, if it has one, is empty.
func (g *group) drain(ctx context.Context, m stateful.Member) (empty bool, err error) {
	for _, node := range g.nodesOf(m) {
		if err := g.Managed(ctx); err != nil {
			return false, err
		}
		wait, err := g.Drainer(ctx).Drain(ctx, node.Name, g.Clock.Now())
		if wait != nil {
			g.Wait = wait
		}
		if wait != nil || err != nil {
			return false, err
		}
	}
	return true, nil
}

// cancelDrains is for a member that was listed again while it was being drained.
func (g *group) cancelDrains(ctx context.Context) error {
	for _, m := range g.view.Members {
		for _, node := range g.nodesOf(m) {
			if err := g.Drainer(ctx).Cancel(ctx, node); err != nil {
				return err
			}
		}
	}
	return nil
}

// finalize deletes the members, and then lets the StatefulNodeGroup go.
func (g *group) finalize(ctx context.Context) error {
	// Deleting them would end the cluster, and this operator halfway through.
	if g.areWholeControlPlane(g.view.Members...) {
		return fault.Invalid("LastControlPlane", "this cluster has no other control plane, so the members are not deleted. To destroy it, run "+
			"`provision --delete`. To keep it, remove the finalizer %s and create the group again", tend.Finalizer)
	}
	step := g.view.NextToDelete()
	if step.Action != stateful.Dismantle {
		return g.take(ctx, step)
	}
	g.Wait = fault.New("Deleting", "%s", step.Message)
	for _, m := range g.view.Members {
		if empty, err := g.drain(ctx, m); err != nil || !empty {
			return err
		}
	}
	allGone := true
	for _, m := range g.view.Members {
		gone, err := g.cloud.Delete(ctx, g.Gate(ctx), m.Name, g.view.Fate(m))
		allGone = allGone && gone
		g.Fail(err)
	}
	if !allGone || !g.CloudHasCaughtUp() {
		return nil
	}
	return g.RemoveFinalizer(ctx)
}

func (g *group) areWholeControlPlane(members ...stateful.Member) bool {
	var own []*corev1.Node
	for _, m := range members {
		own = append(own, g.nodesOf(m)...)
	}
	for i, node := range g.nodes {
		// The Node of a machine that was replaced may linger.
		if cluster.InControlPlane(&node) && provider.Usable(&node) && !slices.Contains(own, &g.nodes[i]) {
			return false
		}
	}
	return g.Object.Spec.Role == v1alpha1.RoleControlPlane && len(own) > 0
}
