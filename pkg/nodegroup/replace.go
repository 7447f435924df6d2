package nodegroup

import (
	"slices"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// urgentNotice is how close to its interruption a machine is drained without waiting for a successor.
	urgentNotice = 30 * time.Minute

	// Repair stops where the autoscaler does: when more than this share, and more than this number, are not Ready.
	maxDownPercent, maxDownCount = 45, 3
)

// replacements are the machines whose replacement starts now.
type replacements struct {
	machines machines
	surges   []Surge
	// inPlace are those of machines that go before their successors come.
	inPlace machines
	// tryNewRevision is true if the spec's revision gets another chance by them.
	tryNewRevision bool
}

func (r *replacements) surge(cause provider.Cause, ms machines) {
	if len(ms) > 0 {
		r.machines, r.surges = append(r.machines, ms...), append(r.surges, Surge{IDs: ms.ids(), Cause: cause})
	}
}

func (r *replacements) surgedFor(cause provider.Cause) machines {
	return r.machines.where(func(m *Machine) bool {
		return slices.ContainsFunc(r.surges, func(s Surge) bool { return s.Cause == cause && slices.Contains(s.IDs, m.ID) })
	})
}

func (r *replacements) terminate(ms machines) {
	r.machines, r.inPlace = append(r.machines, ms...), append(r.inPlace, ms...)
}

func (o *Observation) interrupted(m *Machine) bool {
	return m.Notice != nil && m.Notice.At.Sub(o.Now) < urgentNotice
}

func (o *Observation) replacements(s size, r rollout, failure provider.Failure) (next replacements) {
	candidates := s.staying.leastMissedFirst().where(func(m *Machine) bool { return !m.Launching && !m.inControlPlane() })
	rest := func(holds func(*Machine) bool) machines { return candidates.without(next.machines).where(holds) }
	if o.Cloud.External {
		// Someone else's machines cannot be surged, so one goes only on request, and while the others are Ready.
		room := r.surge - s.missing() - s.staying.count(func(m *Machine) bool { return !m.Ready && !m.requested() })
		next.terminate(rest((*Machine).requested).first(room))
		return next
	}
	next.surge(provider.CauseNotice, rest(o.interrupted))
	backingOff := o.backingOff(failure)
	if o.launchesHeld(failure) {
		return next
	}

	// Requests and notices do not share maxSurge with the rollout, so a stuck rollout does not hold them up.
	room := r.surge - s.surged.count(func(m *Machine) bool { return m.Ready && m.Surge.Cause != provider.CauseOutdated })
	requested := rest((*Machine).requested).first(room)
	next.surge(provider.CauseRequested, requested)
	next.surge(provider.CauseNotice, rest(func(m *Machine) bool { return m.Notice != nil }).first(room-len(requested)))

	if !o.repairStopped() {
		broken := rest(func(m *Machine) bool { return o.needsRepair(m) && (m.Outdated || !backingOff) })
		next.surge(provider.CauseNotReady, broken)
		next.tryNewRevision = broken.any(func(m *Machine) bool { return !m.Outdated })
	}
	next.surge(provider.CauseMisplaced, rest(o.misplaced(s).has()))
	if backingOff || o.UserData == nil || o.Group.Spec.Rollout.Paused {
		return next
	}

	// To retry a failed revision, terminate its machines that never became Nodes. They run nothing, so spec.repair does not matter.
	if failure.Count > 0 && !r.proven && o.all().any(isReady) {
		failed := rest(func(m *Machine) bool { return !m.Outdated && len(m.Nodes) == 0 && o.overdue(m) })
		next.terminate(failed)
		next.tryNewRevision = next.tryNewRevision || len(failed) > 0
	}

	// An outdated machine that is not Ready does not wait for the wave to end, so a corrected spec replaces a bad one's at once.
	booting := s.missing() + len(r.joining.without(next.machines)) + len(next.machines)
	joining := r.joining.has()
	unready := rest(func(m *Machine) bool { return m.Outdated && !m.Ready && !joining(m) }).first(r.surge - booting)
	// A machine without a Node is terminated with no surge. But if it is overdue and none is Ready, the network may be at fault.
	empty := unready.where(func(m *Machine) bool { return len(m.Nodes) == 0 && (!o.overdue(m) || o.all().any(isReady)) })
	next.terminate(empty)
	if !r.mayStart {
		// Outside a maintenance window, only machines that run nothing are terminated.
		return next
	}

	inFlight := max(len(s.surged), booting) + len(unready) + len(s.excess)
	wave := rest(func(m *Machine) bool { return m.Outdated && m.Ready }).first(r.surge - inFlight)
	next.surge(provider.CauseOutdated, append(unready.without(empty), wave...))
	next.tryNewRevision = next.tryNewRevision || len(unready)+len(wave) > 0
	return next
}

func (o *Observation) needsRepair(m *Machine) bool {
	after := o.Group.Spec.Repair.After()
	// A machine that has yet to register gets its time to join first. A start-up taint that stays is its agent's fault.
	return after > 0 && !m.Ready && !m.Starting && o.Now.Sub(m.NotReadySince) >= after && (len(m.Nodes) > 0 || o.overdue(m))
}

// down counts the machines that are not Ready, but for those that still have time to register.
func (o *Observation) down() int {
	return o.all().count(func(m *Machine) bool { return !m.Ready && !m.Starting && (len(m.Nodes) > 0 || o.overdue(m)) })
}

// repairStopped is true when so many are down, in the group or the cluster, that the machines are hardly the cause.
func (o *Observation) repairStopped() bool {
	many := func(down, all int) bool {
		return down > 1 && down == all || down > maxDownCount && down*100 > all*maxDownPercent
	}
	return many(o.down(), len(o.Machines)) || many(o.Nodes.NotReady, len(o.Nodes.All))
}
