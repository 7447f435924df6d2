package stateful

import (
	"context"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
)

// Actor carries out plans. For a plan that was made without Nodes it needs only the Gate.
type Actor struct{ drain.Drainer }

// Result is what happened.
type Result struct {
	Errors []error
	// Warnings are failures that there is time to mend.
	Warnings []*fault.Fault
	// Applying is true if the members' cloud objects were not yet as specified.
	Applying bool
	Drains   []drain.Progress
	// Deleted is true once the cloud has nothing left of the members that is to go.
	Deleted bool
}

// Act stops at the first thing that is not done.
func (a Actor) Act(ctx context.Context, o *Observation, cloud Group, plan Plan) (result Result) {
	fail := func(err error) Result {
		if err != nil {
			result.Errors = append(result.Errors, err)
		}
		return result
	}
	for _, renewal := range plan.Renew {
		if err := a.renew(ctx, o, renewal); err != nil {
			result.Warnings = append(result.Warnings, fault.New("RenewalFailed", "%s is not renewed: %v. See iam/renewal-policy.json",
				renewal.what, err))
		}
	}
	if holder := plan.KubeadmConfig; holder != nil {
		fail(a.Gate("put spec.controlPlane into the ConfigMap "+holder.Namespace+"/"+holder.Name, func() error {
			return group.AsStale(a.Client.Update(ctx, holder))
		}))
	}
	if plan.Ensure {
		settled, err := a.ensure(ctx, o, cloud)
		result.Applying = !settled
		fail(err)
		if !settled && (err == nil || plan.Step == nil || !plan.Step.Harmless) {
			return result
		}
	}
	for _, n := range plan.Undrain {
		if err := a.Cancel(ctx, n); err != nil {
			return fail(err)
		}
	}
	for _, n := range plan.Drain {
		progress, err := a.Drain(ctx, n.Name, o.Group.Spec.Drain, o.Now)
		result.Drains = append(result.Drains, progress)
		if err != nil || progress.Wait != nil {
			return fail(err)
		}
	}
	if plan.DeleteAll {
		result.Deleted = true
		for _, m := range o.Members {
			gone, err := cloud.Delete(ctx, a.Gate, m.Name, o.ReclaimPolicy(m))
			result.Deleted = result.Deleted && gone
			fail(err)
		}
	}
	if plan.Step != nil {
		return fail(a.take(ctx, o, cloud, *plan.Step))
	}
	return result
}

// ensure reports whether there was nothing to do.
func (a Actor) ensure(ctx context.Context, o *Observation, cloud Group) (settled bool, err error) {
	changed := false
	gate := func(description string, change func() error) error {
		changed = true
		return a.Gate(description, change)
	}
	complete, err := EnsureAll(ctx, gate, cloud, o.Group, o.Members, o.UserData, o.evidence().Claim())
	return complete && !changed && err == nil, err
}

func (a Actor) take(ctx context.Context, o *Observation, cloud Group, step Step) error {
	m := step.Member
	switch step.Action {
	case Terminate:
		return cloud.Terminate(ctx, a.Gate, m.Name)
	case EndLingering:
		return cloud.EndLingering(ctx, a.Gate, m.Name)
	case ReplaceVolume:
		return cloud.ReplaceVolume(ctx, a.Gate, m.Name)
	case Dismantle:
		_, err := cloud.Delete(ctx, a.Gate, m.Name, o.ReclaimPolicy(m))
		return err
	case LeaveEtcd:
		return a.Gate("remove member "+m.Name+" from etcd", func() error {
			if err := o.RemoveFromEtcd(ctx, m); err != nil {
				return fault.New("EtcdRefused", "etcd does not let member %s go: %v. See etcd's log on the other members, "+
					"or run `etcdctl member remove %x`", m.Name, err, o.inEtcd(m).ID)
			}
			return nil
		})
	}
	return nil
}
