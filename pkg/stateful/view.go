package stateful

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// startTimeout is how long a new machine has before its member is reported for not serving.
const startTimeout = 20 * time.Minute

// reasonEtcdAccessMissing is the reason of the fault that the operator has no client certificate.
const reasonEtcdAccessMissing = "EtcdAccessMissing"

var errEtcdFull = fault.New("EtcdUnavailable", "etcd has the alarm NOSPACE and refuses writes: compact and defragment it, "+
	"or raise its quota, and then run `etcdctl alarm disarm`")

// View is all that is known of a group at one moment.
type View struct {
	Group   *v1alpha1.StatefulNodeGroup
	Members []Member
	// Etcd is nil if the members run none, or for the reason in EtcdFault.
	Etcd      *etcd.Cluster
	EtcdFault *fault.Fault
	// StoresThisCluster tells whether this cluster's objects are in that etcd. It is asked only for a deleted group.
	StoresThisCluster bool
	// APITrouble says, by member, why its API server is not ready.
	APITrouble map[string]string
	// APIServers has those that are.
	APIServers map[string]APIServer
	// NodeTrouble says, by member, what else of a new master does not work.
	NodeTrouble map[string]string

	// Others are the cluster's other groups.
	Others []*v1alpha1.StatefulNodeGroup

	etcdClient *etcd.Client
	etcdCA     string
}

// inEtcd returns etcd's entry for the member, or nil.
func (v *View) inEtcd(m Member) *etcd.Member {
	if v.Etcd == nil {
		return nil
	}
	return v.Etcd.At(m.Address)
}

func (v *View) etcdFull() bool { return v.Etcd != nil && v.Etcd.Full }

// Trouble says why the member cannot be counted on, or nothing. An answer from etcd is not enough, since a
// machine that is being terminated still gives one.
func (v *View) Trouble(m Member) string {
	entry := v.inEtcd(m)
	switch {
	case m.VolumeLost:
		return "its volume is lost"
	case m.Instance == nil:
		return "it has no machine"
	case !m.Instance.Running:
		return m.Instance.ID + " is not running"
	case m.HeldBy != "":
		return fmt.Sprintf("%s waits for %s to let go", m.Instance.ID, m.HeldBy)
	case !m.Attached:
		return m.Instance.ID + " has not attached the volume and the address"
	case !v.Group.RunsEtcd():
	case v.Etcd == nil:
		return "etcd cannot be asked"
	case entry == nil:
		return "it is not in etcd's list of members"
	case entry.Trouble != "":
		return "etcd: " + entry.Trouble
	case v.etcdFull():
		return "etcd: it has the alarm NOSPACE"
	}
	if trouble := v.APITrouble[m.Name]; trouble != "" {
		return "API server: " + trouble
	}
	return v.NodeTrouble[m.Name]
}

// neighbourReplacing names a group that shares this one's etcd and has announced a replacement. The member that it is about to
// terminate still answers as healthy, so asking etcd is not enough.
func (v *View) neighbourReplacing() string {
	for _, other := range v.Others {
		shares := v.Etcd != nil && slices.ContainsFunc(other.Status.Members, func(m v1alpha1.MemberStatus) bool {
			address, err := netip.ParseAddr(m.Address)
			return err == nil && v.Etcd.At(address) != nil
		})
		if shares && other.Name != v.Group.Name && other.Status.Replacing != nil {
			return other.Name
		}
	}
	return ""
}

// outsiders returns the etcd members that are not the group's.
func (v *View) outsiders() []etcd.Member {
	if v.Etcd == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Etcd.Members), func(entry etcd.Member) bool {
		return slices.ContainsFunc(v.Members, func(m Member) bool { return v.inEtcd(m) != nil && v.inEtcd(m).ID == entry.ID })
	})
}

// Problems returns what keeps the group from working as specified.
func (v *View) Problems(now time.Time) (problems []*fault.Fault) {
	overdue := func(m Member) bool {
		return m.Instance != nil && !m.Instance.LaunchedAt.IsZero() && now.Sub(m.Instance.LaunchedAt) > startTimeout
	}
	unknown := v.EtcdFault != nil
	if unknown && v.EtcdFault.Reason != reasonEtcdAccessMissing && (v.EtcdFault.Permanent || slices.ContainsFunc(v.Members, overdue)) {
		problems = append(problems, v.EtcdFault)
	}
	if v.etcdFull() {
		problems = append(problems, errEtcdFull)
	}
	for _, m := range v.Members {
		switch trouble := v.Trouble(m); {
		case m.VolumeFailure != nil:
			problems = append(problems, m.VolumeFailure)
		case m.Departing || m.Discarding:
		case m.VolumeLost:
			// A lost volume is reported first, because no retry cures it.
			problems = slices.Insert(problems, 0, VolumeLost(m))
		case m.LaunchFailure != nil:
			problems = append(problems, m.LaunchFailure)
		case trouble == "" || !overdue(m) || m.Attached && (unknown || v.etcdFull()):
		case m.AttachFailure != nil:
			// A failed attachment is reported first, because it also explains why etcd is unavailable.
			problems = slices.Insert(problems, 0, m.AttachFailure)
		default:
			problems = append(problems, fault.New("MemberUnhealthy", "member %s does not serve: %s. %s", m.Name, trouble, v.advice(m)))
		}
	}
	return problems
}

// advice is for a member that does not serve. Another machine gets the same volume, so it cures nothing that is on there.
func (v *View) advice(m Member) string {
	const discard = "another machine does not help: set discardVolumeID: %s on the member, and it joins afresh"
	journal := "`journalctl -u cluster-member` on " + m.Instance.ID
	switch entry := v.inEtcd(m); {
	case v.Etcd == nil || !m.Attached || entry != nil && entry.Trouble == "":
		return "See " + journal + ", or terminate that machine to get another"
	case entry == nil:
		return fmt.Sprintf("If it was ever removed, etcd does not take its data back, and "+discard+". If it is new, see %s", m.VolumeID, journal)
	}
	return fmt.Sprintf("See etcd's log and %s. If its data is damaged or missing, "+discard+
		". Otherwise terminate that machine to get another", journal, m.VolumeID)
}

// VolumeLost describes a member whose volume is gone.
func VolumeLost(m Member) *fault.Fault {
	return fault.Invalid("VolumeLost", "volume %s of member %s is gone, has failed or has lost its tags, "+
		"and no blank one is put in its place. "+
		"While the others have a quorum, set discardVolumeID: %[1]s on the member; otherwise run `etcd restore`", m.VolumeID, m.Name)
}

// Warnings returns what may stop the group from working.
func (v *View) Warnings() []*fault.Fault {
	var warnings []*fault.Fault
	if v.EtcdFault != nil && v.EtcdFault.Reason == reasonEtcdAccessMissing {
		warnings = append(warnings, v.EtcdFault)
	}
	if v.Etcd != nil {
		warnings = append(warnings, checkQuorum(v.Etcd))
	}
	if v.Group.RunsEtcd() {
		warnings = append(warnings, CheckZones(v.Members))
	}
	for _, outsider := range v.outsiders() {
		warnings = append(warnings, fault.New("ForeignEtcdMember", "etcd member %s is not of this group and is left alone: "+
			"when it is no longer needed, run `etcdctl member remove %x`", outsider, outsider.ID))
	}
	return slices.DeleteFunc(warnings, func(f *fault.Fault) bool { return f == nil })
}

// checkQuorum warns when a voter is down and one more failure would stop etcd.
func checkQuorum(cluster *etcd.Cluster) *fault.Fault {
	voters := cluster.Voters()
	var down []string
	for _, voter := range voters {
		if voter.Trouble != "" {
			down = append(down, fmt.Sprintf("%s: %s", voter, voter.Trouble))
		}
	}
	if len(down) == 0 || len(voters)-len(down) > etcd.Quorum(len(voters)) {
		return nil
	}
	return fault.New("QuorumAtRisk", "%d of %d etcd voters are healthy, so one more failure stops etcd: %s",
		len(voters)-len(down), len(voters), strings.Join(down, "; "))
}

// CheckZones warns when the etcd members outside one zone are no quorum.
func CheckZones(members []Member) *fault.Fault {
	byZone, total := map[string][]string{}, 0
	for _, m := range members {
		if !m.Departing {
			byZone[m.Zone], total = append(byZone[m.Zone], m.Name), total+1
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		if names := byZone[zone]; zone != "" && total-len(names) < etcd.Quorum(total) {
			return fault.New("ZoneHoldsQuorum", "zone %s has %d of %d etcd members (%s), so losing it stops etcd: "+
				"spread 3 or more members over 3 zones",
				zone, len(names), total, strings.Join(names, ", "))
		}
	}
	return nil
}
