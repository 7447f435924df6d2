package nodegroup

import (
	"context"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// group is one NodeGroup in one pass.
type group struct {
	*pass
	tend.Group[*v1alpha1.NodeGroup]
	// cloud is nil if the cloud could not be read.
	cloud provider.Group
	state provider.State
}

func (g *group) reconcile(ctx context.Context) {
	userData := g.inspect(ctx)
	broken := len(g.Problems) > 0
	if g.state.LaunchFailure != nil {
		g.Problems = append(g.Problems, g.state.LaunchFailure)
	}
	if !g.Deleting() {
		g.Problems = append(g.Problems, provider.CheckJoined(g.state.Instances, g.nodes, g.Object.JoinTimeout(), g.Clock.Now())...)
	}
	switch {
	case g.facts.Settings.ManagementState == v1alpha1.Unmanaged:
		g.Wait = tend.ErrUnmanaged
	case g.Gone():
	case g.Deleting() && (g.state.Borrowed || g.state.Capacity == 0 && len(g.state.Instances) == 0):
		g.Fail(g.finalize(ctx))
	case g.state.Conflict == nil:
		g.Fail(g.advance(ctx, userData, broken))
	}
}

// inspect fills in the state and the problems that keep the spec from being applied.
func (g *group) inspect(ctx context.Context) (userData *provider.UserData) {
	if g.state = g.cloud.Inspect(nil); g.state.Conflict != nil {
		g.Fail(g.state.Conflict)
		return nil
	}
	if g.Deleting() {
		return nil
	}
	if !g.state.Borrowed {
		var err error
		maker := userdata.Maker{From: g.Inputs, Facts: g.facts, Provider: g.provider, Token: g.token(ctx)}
		if userData, err = maker.For(ctx, g.Object); err != nil {
			g.Problems = append(g.Problems, fault.From(err, "UserDataMissing"))
		}
		g.state = g.cloud.Inspect(userData)
	}
	g.Problems = append(g.Problems, g.state.Problems...)
	return userData
}

func (g *group) advance(ctx context.Context, userData *provider.UserData, broken bool) error {
	// Only now, so that a group that never reached the cloud can be deleted without reaching it.
	if g.state.Exists || !broken {
		if err := g.AddFinalizer(ctx); err != nil {
			return err
		}
	}
	step := provider.Next(provider.Situation{
		State: g.state, MinSize: g.Object.Spec.MinSize, MaxSize: *g.Object.Spec.MaxSize, Deleting: g.Deleting(), Broken: broken,
		Nodes: g.nodeStates(), Now: g.Clock.Now(), AutoscalerLag: autoscalerLagTicks * g.Tick,
	})
	if step.UserData = userData; step.Reason != "" {
		g.Wait = fault.New(step.Reason, "%s", step.Message)
	} else if !g.state.Exists && !broken {
		g.Wait = fault.New("Creating", "creating %s", g.state.CloudName)
	}
	g.keepNodes(ctx, step.Retire)

	gate := g.Gate(ctx)
	if err := g.cloud.Apply(ctx, gate, step.Settings); err != nil {
		return err
	}
	if step.Capacity != nil {
		return g.cloud.Resize(ctx, gate, *step.Capacity)
	}
	for _, retirement := range step.Retire {
		g.Fail(g.retire(ctx, retirement))
	}
	return nil
}

// retire drains the machine's Node, and terminates the machine once that is empty.
func (g *group) retire(ctx context.Context, retirement provider.Retirement) error {
	instance := g.state.Instances[slices.IndexFunc(g.state.Instances, func(i provider.Instance) bool { return i.ID == retirement.InstanceID })]
	nodes := g.nodes.Of(instance)
	if len(nodes) == 0 {
		live, err := g.liveNodes()
		if err != nil {
			return err
		}
		nodes = live.Of(instance)
	}
	for _, node := range nodes {
		if cluster.InControlPlane(node) {
			return fault.Invalid("ControlPlaneNode", "Node %s is in the control plane, so instance %s is not terminated", node.Name, instance.ID)
		}
		if err := g.Managed(ctx); err != nil {
			return err
		}
		wait, err := g.Drainer(ctx).Drain(ctx, node.Name, g.Clock.Now())
		if wait != nil && g.Wait.Reason != drain.ReasonBlocked {
			g.Wait = wait
		}
		if wait != nil || err != nil {
			return err
		}
	}
	return g.cloud.Terminate(ctx, g.Gate(ctx), retirement)
}

// finalize deletes a group that has no machines of ours, and then lets the NodeGroup go.
func (g *group) finalize(ctx context.Context) error {
	g.Wait = fault.New("Deleting", "removing what is ours of %s", g.state.CloudName)
	for _, node := range g.ownNodes() {
		if err := g.Drainer(ctx).Cancel(ctx, node); err != nil {
			return err
		}
	}
	gone, err := g.cloud.Delete(ctx, g.Gate(ctx), false)
	if err != nil || !gone || !g.CloudHasCaughtUp() {
		return err
	}
	if err := g.forgetTokens(ctx); err != nil {
		return err
	}
	return g.RemoveFinalizer(ctx)
}
