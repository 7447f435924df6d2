// Package tend is what the controllers of groups of machines do alike in one pass over one group: let changes
// through, note what went wrong, and say it in the status.
package tend

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// Finalizer holds a group until its machines are gone.
	Finalizer = "clustercloud.io/machines"

	// RestTicks is between passes while every group is at rest.
	RestTicks = 6
	// visibilityTicks is how long the cloud may take to show what was just created.
	visibilityTicks = 2
)

// ErrUnmanaged refuses a change.
var ErrUnmanaged = fault.New("Unmanaged", "CloudOperator cluster has managementState Unmanaged, so nothing is changed")

// Group is one group in one pass.
type Group[Object client.Object] struct {
	Object Object
	// LogKey introduces the group's name in the log.
	LogKey string
	*Tools

	Problems []*fault.Fault
	// Wait is what the group is busy with, if anything.
	Wait *fault.Fault
	// Changed is true once something was changed.
	Changed bool
}

// Deleting tells whether the group waits for its finalizers.
func (g *Group[Object]) Deleting() bool { return g.Object.GetDeletionTimestamp() != nil }

// Gone tells whether a deleted group no longer waits for us.
func (g *Group[Object]) Gone() bool {
	return g.Deleting() && !controllerutil.ContainsFinalizer(g.Object, Finalizer)
}

// CloudHasCaughtUp tells whether all that was created before the group's deletion would show by now.
func (g *Group[Object]) CloudHasCaughtUp() bool {
	return g.Clock.Since(g.Object.GetDeletionTimestamp().Time) >= visibilityTicks*g.Tick
}

// AddFinalizer keeps the group until its machines are gone.
func (g *Group[Object]) AddFinalizer(ctx context.Context) error {
	return g.setFinalizer(ctx, controllerutil.AddFinalizer)
}

// RemoveFinalizer lets the group go.
func (g *Group[Object]) RemoveFinalizer(ctx context.Context) error {
	return g.setFinalizer(ctx, controllerutil.RemoveFinalizer)
}

func (g *Group[Object]) setFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	changed := g.Object.DeepCopyObject().(Object)
	if !change(changed, Finalizer) {
		return nil
	}
	if err := g.Client.Patch(ctx, changed, client.MergeFromWithOptions(g.Object, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	g.Object = changed
	return nil
}

// Managed reads the setting afresh, so that Unmanaged stops even a pass that has begun.
func (g *Group[Object]) Managed(ctx context.Context) error {
	settings, err := cluster.ReadSettings(ctx, g.Inputs)
	if err == nil && settings.ManagementState == v1alpha1.Unmanaged {
		return ErrUnmanaged
	}
	return err
}

// Gate makes each change an Event of the group.
func (g *Group[Object]) Gate(ctx context.Context) provider.Gate {
	return func(description string, change func() error) error {
		if err := g.Managed(ctx); err != nil {
			return err
		}
		if err := change(); err != nil {
			return err
		}
		g.Changed = true
		log.FromContext(ctx).Info("Changed", g.LogKey, g.Object.GetName(), "change", description)
		// The recorder folds together the Events of one action.
		g.Recorder.Eventf(g.Object, nil, corev1.EventTypeNormal, "Changed", truncate(description, 128), "%s", truncate(description, maxMessage))
		return nil
	}
}

// Drainer drains through the Gate.
func (g *Group[Object]) Drainer(ctx context.Context) drain.Drainer {
	return drain.Drainer{Client: g.Client, Live: g.Live, Gate: g.Gate(ctx)}
}

// Fail notes an error: as a wait if the next pass should get past it, and else as a problem.
func (g *Group[Object]) Fail(err error) {
	switch {
	case err == nil:
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		// The cache was behind.
		g.Changed = true
	case provider.Passing(err) || errors.Is(err, ErrUnmanaged):
		g.Wait = fault.From(err, "")
	default:
		g.Problems = append(g.Problems, fault.From(err, "RequestFailed"))
	}
}

func (g *Group[Object]) busy() bool { return g.Wait != nil && g.Wait.Reason != ErrUnmanaged.Reason }

// NextLook is how soon the group needs another pass, if no event comes first.
func (g *Group[Object]) NextLook(tick time.Duration) time.Duration {
	switch {
	case g.Changed:
		return tick / 5
	case g.busy():
		return tick
	case len(g.Problems) > 0:
		return RestTicks / 2 * tick
	}
	return RestTicks * tick
}
