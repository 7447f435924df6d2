package nodegroup

import (
	"fmt"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// firstBackoff is the wait after a rollout's first failure. It doubles with each, up to maxDoublings times.
	firstBackoff = 10 * time.Minute
	// The back-off stays shorter after failed launches, because repairs wait for it too.
	maxDoublings, maxDoublingsOfLaunches = 6, 2
)

// rollout is how far a group's new machines have come.
type rollout struct {
	// surge is maxSurge as a number.
	surge int
	// mayStart is false while the spec holds back further replacements of outdated machines.
	mayStart bool
	// nextWindow is zero unless it is only the time of the week that holds some back.
	nextWindow time.Time
	// current are the staying machines of the spec's revision.
	current machines
	// proven is true once the first wave of those is Ready.
	proven bool
	// joining are the staying machines that are expected to turn Ready.
	joining machines
	// successors are the newest machines, one for each that is surged. The cloud does not say which replaces which.
	successors machines
}

func (o *Observation) rollout(s size) rollout {
	settings := o.Group.Spec.Rollout
	windows := scheduleOf(settings.Windows)
	r := rollout{surge: settings.Surge(int32(s.target)), mayStart: !settings.Paused && windows.open(o.Now)}
	if !r.mayStart && !settings.Paused && s.staying.any(isOutdated) {
		r.nextWindow = windows.next(o.Now)
	}
	r.current = s.staying.where(func(m *Machine) bool { return !m.Outdated })
	ready, late := r.current.count(isReady), r.current.count(o.overdue)
	wave := min(r.surge, len(r.current)+s.missing())
	// Once the time to join is over, a majority is enough, since a single machine can fail for reasons of its own.
	r.proven = ready > 0 && (ready >= wave || 2*ready > wave && ready+late == len(r.current)+s.missing())

	works := map[string]bool{}
	for _, m := range o.all().where(isReady) {
		works[m.Revision] = true
	}
	r.joining = s.staying.where(func(m *Machine) bool { return !m.Ready && (!m.Outdated || works[m.Revision] && !o.overdue(m)) })
	r.successors = s.staying.sorted(newestFirst).first(len(s.surged) - s.missing())
	return r
}

// undo is surged machines that count towards the capacity again.
type undo struct {
	restore machines
	// abandoned is true if they come back because the autoscaler gave up on their successors.
	abandoned bool
	// raise and asked are for the record.
	raise provider.Raise
	asked int32
}

func (o *Observation) undo(s size, r rollout) undo {
	u := undo{raise: s.raise, asked: int32(s.target)}
	if o.deleting() || !o.Cloud.Exists {
		return u
	}
	healthy := s.surged.where(func(m *Machine) bool { return m.Ready && m.Notice == nil && m.Surge.Cause != provider.CauseNotice })
	if lost := o.lostCapacity(s, r, healthy); lost > 0 {
		u.restore, u.abandoned = healthy.where(func(m *Machine) bool { return m.Phase == Surged }).first(lost), true
		u.asked += int32(len(u.restore))
	}
	if len(u.restore) > 0 {
		return u
	}
	u.abandoned = false
	if o.UserData == nil || s.target == 0 {
		return u
	}
	u.restore = healthy.where(func(m *Machine) bool {
		return !m.Outdated && !m.requested() && (m.Surge.Cause == provider.CauseOutdated || m.Surge.Cause == provider.CauseRequested)
	})
	if len(u.restore) > 0 {
		u.raise = provider.Raise{From: int32(s.target), To: o.capacityWith(len(u.restore))}
	}
	return u
}

// lostCapacity counts what the autoscaler took off the capacity because successors did not launch or join. It must not be
// taken for a scale-down, or each failed wave would drain old machines, until the group was at its minimum.
func (o *Observation) lostCapacity(s size, r rollout, surged machines) int {
	_, most := o.bounds()
	// Only a person lowers the capacity below the number of machines.
	if !o.Group.CanScale() || len(s.excess) > 0 {
		return 0
	}
	waveVanished := !r.proven && len(r.current)+s.missing() < surged.count(isOutdated)
	if o.Cloud.LaunchFailure != nil || waveVanished || surged.any(o.waitedTooLong) {
		return int(min(o.Cloud.Record.Asked, most) - o.Cloud.Capacity)
	}
	return 0
}

func (o *Observation) waitedTooLong(m *Machine) bool {
	return m.Phase == Surged && o.Now.Sub(m.Surge.Since) >= o.Group.JoinTimeout()
}

// failure returns what is to be on record of new machines that did not come. Any edit of the spec clears it.
func (o *Observation) failure(r rollout, u undo) provider.Failure {
	f := o.Cloud.Record.Failure
	spec := cluster.Digest(fmt.Sprint(o.Cloud.Revision, "/", o.Group.Generation))
	unproven := !r.proven && o.all().any(func(m *Machine) bool { return m.Ready && m.Outdated })
	if o.Cloud.Revision == "" && !u.abandoned {
		return f
	}
	if f.Spec != spec || !unproven && (f.InstanceID != "" || !o.backingOff(f)) {
		f = provider.Failure{}
	}
	next := provider.Failure{Spec: spec, Count: f.Count + 1}
	if f.Count > 0 && !f.Retrying {
		// The same attempt is still failing.
		next.Count = f.Count
	}
	if late := r.current.where(o.overdue).sorted(newestFirst); unproven && len(late) > 0 {
		next.InstanceID, next.At = late[0].ID, time.Unix(late[0].LaunchedAt.Add(o.Group.JoinTimeout()).Unix(), 0)
	} else if u.abandoned && next.Count > f.Count {
		next.At = time.Unix(o.Now.Unix(), 0)
	}
	if next.At.After(f.At) {
		return next
	}
	return f
}

func retryTime(f provider.Failure) time.Time {
	doublings := min(max(f.Count-1, 0), maxDoublings)
	if f.InstanceID == "" {
		doublings = min(doublings, maxDoublingsOfLaunches)
	}
	return f.At.Add(firstBackoff << doublings)
}

// launchesHeld is true during the back-off after failed launches, when no machine is surged but for an interruption.
func (o *Observation) launchesHeld(f provider.Failure) bool {
	return o.backingOff(f) && f.InstanceID == ""
}

func (o *Observation) backingOff(f provider.Failure) bool {
	return f.Count > 0 && !f.Retrying && o.Now.Before(retryTime(f))
}

// fallback is the last spec that worked. The group launches it while the new one has failed, so that pods get Nodes.
func (o *Observation) fallback(r rollout, f provider.Failure) *provider.Fallback {
	working := o.all().where(func(m *Machine) bool { return m.Ready && m.Outdated }).sorted(newestFirst)
	if f.Count == 0 || f.Retrying || r.proven || len(working) == 0 {
		return nil
	}
	revision := working[0].Revision
	return &provider.Fallback{Revision: revision, Like: working.where(func(m *Machine) bool { return m.Revision == revision }).ids()}
}
