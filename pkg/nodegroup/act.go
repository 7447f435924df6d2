package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// parallelNodes bounds how many Nodes of one group are worked on at once.
const parallelNodes = 32

// Actor carries out plans. For a plan that was made without Nodes it needs only the Gate.
type Actor struct{ drain.Drainer }

// Result is what happened.
type Result struct {
	Errors []error
	// Drains are those of the plan's departures, in their order.
	Drains []drain.Progress
	// PublishedToken is the ID of a join token that the API server now accepts.
	PublishedToken string
	// Deleted is true once the cloud has nothing left of the group.
	Deleted bool
}

// Act works on the Nodes and on the cloud side by side, so that a slow cloud leaves no new Node without its taints.
func (a Actor) Act(ctx context.Context, o *Observation, cloud provider.Group, plan Plan) Result {
	var result Result
	var markErr, drainErr error
	var empty map[string]bool
	var nodes sync.WaitGroup
	nodes.Go(func() { markErr = a.mark(ctx, plan) })
	nodes.Go(func() { result.Drains, empty, drainErr = a.drain(ctx, o, plan.Departures) })

	var cloudErr error
	result.PublishedToken, cloudErr = a.publishTokens(ctx, o, plan)
	if cloudErr == nil {
		cloudErr = a.apply(ctx, o, cloud, plan)
	}
	rest := plan.after(cloudErr)
	surgeErr := a.surge(ctx, o, cloud, rest)
	nodes.Wait()
	terminateErr := a.terminate(ctx, cloud, slices.DeleteFunc(rest.Departures, func(d Departure) bool { return !empty[d.ID] }))
	if plan.Delete && markErr == nil {
		result.Deleted, cloudErr = cloud.Delete(ctx, a.Gate, false)
	}
	result.Errors = slices.DeleteFunc([]error{cloudErr, surgeErr, terminateErr, drainErr, markErr}, func(err error) bool { return err == nil })
	return result
}

func (a Actor) apply(ctx context.Context, o *Observation, cloud provider.Group, plan Plan) error {
	if plan.Settings == nil {
		return nil
	}
	settings := *plan.Settings
	for _, departure := range plan.Departures {
		settings.Departing = append(settings.Departing, departure.ID)
	}
	if o.Seed != "" && !o.deleting() {
		settings.RenewToken = func(userData []byte) []byte { return o.Seed.Renew(userData, o.Group.Name, o.Now) }
	}
	return cloud.Apply(ctx, a.Gate, settings)
}

func (a Actor) surge(ctx context.Context, o *Observation, cloud provider.Group, plan Plan) (err error) {
	if len(plan.Restore) > 0 {
		err = cloud.Restore(ctx, a.Gate, plan.Restore)
	}
	if plan.IfNotRestored != nil && provider.Refused(err) {
		err = cloud.Resize(ctx, a.Gate, *plan.IfNotRestored)
	}
	if plan.Capacity != nil && err == nil {
		err = cloud.Resize(ctx, a.Gate, *plan.Capacity)
	}
	for _, surge := range plan.Surges {
		// A machine that the cloud will not let go must not hold up those of another cause.
		if err == nil || provider.Refused(err) {
			err = cmp.Or(err, cloud.Surge(ctx, a.Gate, surge.IDs, provider.Surge{Cause: surge.Cause, Since: o.Now}))
		}
	}
	return err
}

func (a Actor) terminate(ctx context.Context, cloud provider.Group, empty []Departure) error {
	for _, successor := range []bool{false, true} {
		var ids []string
		for _, d := range empty {
			if d.Successor == successor && !d.DrainOnly {
				ids = append(ids, d.ID)
			}
		}
		if len(ids) > 0 {
			if err := cloud.Terminate(ctx, a.Gate, ids, successor); err != nil {
				return err
			}
		}
	}
	return nil
}

// inParallel goes on after an error, and returns the first.
func inParallel(n int, do func(i int) error) error {
	var running errgroup.Group
	running.SetLimit(parallelNodes)
	for i := range n {
		running.Go(func() error { return do(i) })
	}
	return running.Wait()
}

func (a Actor) mark(ctx context.Context, plan Plan) error {
	undrainErr := inParallel(len(plan.Undrain), func(i int) error { return a.Cancel(ctx, plan.Undrain[i]) })
	if len(plan.Marks) == 0 {
		return undrainErr
	}
	description := "set the labels and taints of Node " + plan.Marks[0].Before.Name
	if len(plan.Marks) > 1 {
		description += fmt.Sprintf(" and %d more", len(plan.Marks)-1)
	}
	return cmp.Or(undrainErr, a.Gate(description, func() error { return a.patchNodes(ctx, plan.Marks) }))
}

// nodePatches is shared by all groups, which take turns. After an upgrade every Node may need a label, and a limit for each
// group would still send the API server thousands of requests at once.
var nodePatches = semaphore.NewWeighted(parallelNodes)

// patchNodes goes on after an error, and returns the first.
func (a Actor) patchNodes(ctx context.Context, changes []NodeChange) error {
	var running errgroup.Group
	for _, change := range changes {
		if err := nodePatches.Acquire(ctx, 1); err != nil {
			return cmp.Or(running.Wait(), err)
		}
		running.Go(func() error {
			defer nodePatches.Release(1)
			// The patch replaces the whole list of taints, so it must not be made on an old one.
			patch := client.MergeFromWithOptions(change.Before, client.MergeFromWithOptimisticLock{})
			// The answer is the whole Node, which the plan should not keep.
			return group.AsStale(a.Client.Patch(ctx, change.After.DeepCopy(), patch))
		})
	}
	return running.Wait()
}

// drain takes the next step on each departure's Nodes, and also says by ID which machines are empty.
func (a Actor) drain(ctx context.Context, o *Observation, departures []Departure) ([]drain.Progress, map[string]bool, error) {
	liveNodes := sync.OnceValues(func() (*node.Index, error) { return node.ReadIndex(ctx, a.Live) })
	drains, done := make([]drain.Progress, len(departures)), make([]bool, len(departures))
	err := inParallel(len(departures), func(i int) (err error) {
		if len(departures[i].Nodes) == 0 {
			// Ask the API server, since a Node may have registered after the cache was read. The next plan then decides anew.
			live, err := liveNodes()
			if err == nil && len(live.Of(departures[i].Instance)) > 0 {
				return group.ErrStale
			}
			done[i] = err == nil
			return err
		}
		for _, n := range departures[i].Nodes {
			drains[i], err = a.Drain(ctx, n.Name, o.Group.Spec.Drain, o.Now)
			if err != nil || drains[i].Wait != nil {
				return err
			}
		}
		done[i] = true
		return nil
	})
	empty := map[string]bool{}
	for i, d := range departures {
		empty[d.ID] = done[i]
	}
	return drains, empty, err
}
