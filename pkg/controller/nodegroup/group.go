package nodegroup

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet/userdata"
)

const finalizer = "clustercloud.io/machines"

var errUnmanaged = fault.New("Unmanaged", "CloudOperator cluster has managementState Unmanaged, so nothing is changed")

// group is one NodeGroup in one pass.
type group struct {
	*pass
	object *v1alpha1.NodeGroup
	// cloud is nil if the cloud could not be read.
	cloud fleet.Group
	state fleet.State

	problems []*fault.Fault
	// wait is what the group is busy with, if anything.
	wait *fault.Fault
	// changed is true once something was changed, and gone once the NodeGroup is.
	changed, gone bool
}

func (g *group) deleting() bool { return g.object.DeletionTimestamp != nil }

func (g *group) reconcile(ctx context.Context) {
	userData := g.inspect(ctx)
	broken := len(g.problems) > 0
	if g.state.LaunchFailure != nil {
		g.problems = append(g.problems, g.state.LaunchFailure)
	}
	if !g.deleting() {
		g.problems = append(g.problems, fleet.CheckJoined(g.state.Instances, g.nodes, g.object.JoinTimeout(), g.Clock.Now())...)
	}
	switch {
	case g.facts.Settings.ManagementState == v1alpha1.Unmanaged:
		g.wait = errUnmanaged
	case g.deleting() && !controllerutil.ContainsFinalizer(g.object, finalizer):
		g.gone = true
	case g.deleting() && (g.state.Borrowed || g.state.Capacity == 0 && len(g.state.Instances) == 0):
		g.fail(g.finalize(ctx))
	case g.state.Conflict == nil:
		g.fail(g.advance(ctx, userData, broken))
	}
}

// inspect fills in the state and the problems that keep the spec from being applied.
func (g *group) inspect(ctx context.Context) (userData *fleet.UserData) {
	if g.state = g.cloud.Inspect(nil); g.state.Conflict != nil {
		g.fail(g.state.Conflict)
		return nil
	}
	if g.deleting() {
		return nil
	}
	if !g.state.Borrowed {
		var err error
		maker := userdata.Maker{From: g.Inputs, Facts: g.facts, Provider: g.provider, Token: g.token(ctx)}
		if userData, err = maker.For(ctx, g.object); err != nil {
			g.problems = append(g.problems, fault.From(err, "UserDataMissing"))
		}
		g.state = g.cloud.Inspect(userData)
	}
	g.problems = append(g.problems, g.state.Problems...)
	return userData
}

func (g *group) advance(ctx context.Context, userData *fleet.UserData, broken bool) error {
	// Only now, so that a group that never reached the cloud can be deleted without reaching it.
	if g.state.Exists || !broken {
		if err := g.setFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
			return err
		}
	}
	step := fleet.Next(fleet.Situation{
		State: g.state, MinSize: g.object.Spec.MinSize, MaxSize: *g.object.Spec.MaxSize, Deleting: g.deleting(), Broken: broken,
		Nodes: g.nodeStates(), Now: g.Clock.Now(), AutoscalerLag: autoscalerLagTicks * g.Tick,
	})
	if step.UserData = userData; step.Reason != "" {
		g.wait = fault.New(step.Reason, "%s", step.Message)
	} else if !g.state.Exists && !broken {
		g.wait = fault.New("Creating", "creating %s", g.state.CloudName)
	}
	g.keepNodes(ctx, step.Retire)

	gate := g.gate(ctx)
	if err := g.cloud.Apply(ctx, gate, step.Settings); err != nil {
		return err
	}
	if step.Capacity != nil {
		return g.cloud.Resize(ctx, gate, *step.Capacity)
	}
	for _, retirement := range step.Retire {
		g.fail(g.retire(ctx, retirement))
	}
	return nil
}

// retire drains the machine's Node, and terminates the machine once that is empty.
func (g *group) retire(ctx context.Context, retirement fleet.Retirement) error {
	instance := g.state.Instances[slices.IndexFunc(g.state.Instances, func(i fleet.Instance) bool { return i.ID == retirement.InstanceID })]
	nodes := g.nodes.Of(instance)
	if len(nodes) == 0 {
		live, err := g.liveNodes()
		if err != nil {
			return err
		}
		nodes = live.Of(instance)
	}
	for _, node := range nodes {
		if slices.ContainsFunc(fleet.ControlPlaneLabels, func(label string) bool { _, has := node.Labels[label]; return has }) {
			return fault.Invalid("ControlPlaneNode", "Node %s is in the control plane, so instance %s is not terminated", node.Name, instance.ID)
		}
		if err := g.managed(ctx); err != nil {
			return err
		}
		wait, err := g.drainer(ctx).Drain(ctx, node.Name, g.Clock.Now())
		if wait != nil && g.wait.Reason != drain.ReasonBlocked {
			g.wait = wait
		}
		if wait != nil || err != nil {
			return err
		}
	}
	return g.cloud.Terminate(ctx, g.gate(ctx), retirement)
}

// finalize deletes a group that has no machines of ours, and then lets the NodeGroup go.
func (g *group) finalize(ctx context.Context) error {
	g.wait = fault.New("Deleting", "removing what is ours of %s", g.state.CloudName)
	for _, node := range g.ownNodes() {
		if err := g.drainer(ctx).Cancel(ctx, node); err != nil {
			return err
		}
	}
	gone, err := g.cloud.Delete(ctx, g.gate(ctx), false)
	if err != nil || !gone || g.Clock.Since(g.object.DeletionTimestamp.Time) < visibilityTicks*g.Tick {
		return err
	}
	if err := g.forgetTokens(ctx); err != nil {
		return err
	}
	err = g.setFinalizer(ctx, controllerutil.RemoveFinalizer)
	g.gone = err == nil
	return err
}

func (g *group) setFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	changed := g.object.DeepCopy()
	if !change(changed, finalizer) {
		return nil
	}
	if err := g.client.Patch(ctx, changed, client.MergeFromWithOptions(g.object, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	g.object = changed
	return nil
}

func (g *group) drainer(ctx context.Context) drain.Drainer {
	return drain.Drainer{Client: g.client, Live: g.live, Gate: g.gate(ctx)}
}

// managed reads the setting afresh, so that Unmanaged stops even a pass that has begun.
func (g *group) managed(ctx context.Context) error {
	settings, err := cluster.ReadSettings(ctx, g.Inputs)
	if err == nil && settings.ManagementState == v1alpha1.Unmanaged {
		return errUnmanaged
	}
	return err
}

// gate makes each change an Event of the NodeGroup.
func (g *group) gate(ctx context.Context) fleet.Gate {
	return func(description string, change func() error) error {
		if err := g.managed(ctx); err != nil {
			return err
		}
		if err := change(); err != nil {
			return err
		}
		g.changed = true
		log.FromContext(ctx).Info("Changed", "nodeGroup", g.object.Name, "change", description)
		// The recorder folds together the Events of one action.
		g.recorder.Eventf(g.object, nil, corev1.EventTypeNormal, "Changed", truncate(description, 128), "%s", truncate(description, 1000))
		return nil
	}
}

// fail notes an error: as a wait if the next pass should get past it, and else as a problem.
func (g *group) fail(err error) {
	switch {
	case err == nil:
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		// The cache was behind.
		g.changed = true
	case fleet.Passing(err) || errors.Is(err, errUnmanaged):
		g.wait = fault.From(err, "")
	default:
		g.problems = append(g.problems, fault.From(err, "RequestFailed"))
	}
}

// nextLook is how soon the group needs another pass, if no event comes first.
func (g *group) nextLook() time.Duration {
	switch {
	case g.changed:
		return g.Tick / 5
	case g.wait != nil && g.wait.Reason != errUnmanaged.Reason:
		return g.Tick
	case len(g.problems) > 0:
		return restTicks / 2 * g.Tick
	}
	return restTicks * g.Tick
}
