package stateful

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const a, b, c, d, e = 0, 1, 2, 3, 4

var launch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// healthy returns that many members a, b, …, each a healthy voter in a zone of its own.
func healthy(count int) *View {
	v := &View{Group: &v1alpha1.StatefulNodeGroup{}, Etcd: &etcd.Cluster{}, APITrouble: map[string]string{}}
	for i := range count {
		name, address := string(rune('a'+i)), netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)})
		v.Members = append(v.Members, Member{Name: name, Zone: "zone-" + name, Address: address, VolumeID: "vol-" + name, Attached: true,
			Instance: &provider.Instance{ID: "i-" + name, Running: true, LaunchedAt: launch}})
		v.Etcd.Members = append(v.Etcd.Members, etcd.Member{ID: uint64(i + 1), Name: name, PeerURLs: []string{etcd.PeerURL(address)}})
	}
	return v
}

type change func(*View)

func each(members []int, apply func(*View, int)) change {
	return func(v *View) {
		for _, i := range members {
			apply(v, i)
		}
	}
}

func outdated(members ...int) change {
	return each(members, func(v *View, i int) { v.Members[i].Instance.Outdated = true })
}

func down(members ...int) change {
	return each(members, func(v *View, i int) { v.inEtcd(v.Members[i]).Trouble = "refused" })
}

func departing(members ...int) change {
	return each(members, func(v *View, i int) { v.Members[i].Departing = true })
}

func unlisted(members ...int) change {
	return each(members, func(v *View, i int) {
		v.Etcd.Members = slices.DeleteFunc(v.Etcd.Members, func(m etcd.Member) bool { return m.ID == uint64(i+1) })
	})
}

func replacing(member, instance string) change {
	return func(v *View) { v.Group.Status.Replacing = &v1alpha1.Replacement{Member: member, InstanceID: instance} }
}

func outsider(trouble string) change {
	return func(v *View) {
		v.Etcd.Members = append(v.Etcd.Members, etcd.Member{ID: 99, Name: "original", Trouble: trouble})
	}
}

// neighbour is a group of that name whose member is in this etcd, and which has announced its replacement.
func neighbour(name string) change {
	return func(v *View) {
		v.Group.Name = "m"
		address := netip.MustParseAddr("192.0.2.99")
		v.Etcd.Members = append(v.Etcd.Members, etcd.Member{ID: 98, Name: name, PeerURLs: []string{etcd.PeerURL(address)}})
		other := &v1alpha1.StatefulNodeGroup{Status: v1alpha1.StatefulNodeGroupStatus{
			Members: []v1alpha1.MemberStatus{{Address: address.String()}}, Replacing: &v1alpha1.Replacement{},
		}}
		other.Name, v.Others = name, append(v.Others, other)
	}
}

func withItsOwnEtcd(v *View) { v.Etcd.Members = v.Etcd.Members[:len(v.Members)] }

func blind(v *View) {
	v.Etcd, v.EtcdFault = nil, fault.New("EtcdUnavailable", "no etcd member is healthy")
}
func lostB(v *View)       { v.Members[b].VolumeLost, v.Members[b].Attached = true, false }
func discardingB(v *View) { v.Members[b].Discarding = true }
func joining(v *View)     { v.Group.Spec.ExistingCluster = &v1alpha1.ExistingCluster{} }
func apiDownOnB(v *View)  { v.APITrouble["b"] = "refused" }
func externalEtcd(v *View) {
	v.Etcd, v.Group.Spec.ControlPlane = nil, &v1alpha1.ControlPlaneSettings{ExternalEtcdEndpoints: []string{"https://etcd:2379"}}
}

func viewOf(count int, changes ...change) *View {
	v := healthy(count)
	for _, apply := range changes {
		apply(v)
	}
	return v
}

func expectStep(t *testing.T, name string, got Step, action Action, message string) {
	t.Helper()
	if got.Action != action || !strings.Contains(got.Message, message) {
		t.Errorf("%s: got action %d with %q, want %d with %q", name, got.Action, got.Message, action, message)
	}
}

func TestTheNextStepIsSafe(t *testing.T) {
	for _, test := range []struct {
		name    string
		view    *View
		action  Action
		message string
	}{
		{"nothing is due", viewOf(3, down(b)), Rest, ""},
		{"a rollout is announced first", viewOf(3, outdated(a, b, c)), Announce, "member a"},
		{"the announced machine goes", viewOf(3, outdated(a, b, c), replacing("b", "i-b")), Terminate, "member b"},
		{"even if the spec went back", viewOf(3, replacing("b", "i-b")), Terminate, "member b"},
		{"but not once another is down", viewOf(3, outdated(a), replacing("a", "i-a"), down(c)), Wait, "member c is not healthy"},
		{"one down holds up the rollout", viewOf(3, outdated(a, b, c), down(c)), Wait, "member c is not healthy: etcd: refused"},
		{"also among five", viewOf(5, outdated(a), down(e)), Wait, "member e"},
		{"as does another group's member", viewOf(3, outdated(a), outsider("refused")), Wait, "original"},
		{"and an API server", viewOf(3, outdated(a), apiDownOnB), Wait, "API server"},
		{"also with external etcd", viewOf(2, externalEtcd, outdated(a), apiDownOnB), Wait, "API server"},
		{"which needs no word from etcd", viewOf(2, externalEtcd, outdated(a)), Announce, "member a"},
		{"and not knowing", viewOf(3, outdated(a), blind), Wait, "no etcd member is healthy"},
		{"a dying machine's etcd does not count", viewOf(3, outdated(b, c), func(v *View) { v.Members[a].Attached, v.Members[a].HeldBy = false, "i-old" }), Wait, "i-old"},
		{"the new machine is waited for", viewOf(3, outdated(b, c), replacing("a", "i-old"), down(a)), Wait, "member a waits: etcd: refused"},
		{"then the next is announced", viewOf(3, outdated(b, c), replacing("a", "i-old")), Announce, "member b"},
		{"a bad image can be corrected", viewOf(3, outdated(b), replacing("b", "i-old"), down(b)), Announce, "member b"},
		{"also on a member that never joined", viewOf(5, outdated(d, e), unlisted(d, e)), Terminate, "member d"},

		{"a group that shares the etcd goes first", viewOf(3, outdated(a), neighbour("z")), Wait, "StatefulNodeGroup z, which shares"},
		{"before a member leaves too", viewOf(5, departing(d, e), neighbour("z")), Wait, "StatefulNodeGroup z"},
		{"of two that have announced, one waits", viewOf(3, outdated(a), replacing("a", "i-a"), neighbour("k")), Wait, "StatefulNodeGroup k"},
		{"and the other goes on", viewOf(3, outdated(a), replacing("a", "i-a"), neighbour("z")), Terminate, "member a"},
		{"a group with another etcd does not matter", viewOf(3, outdated(a), neighbour("z"), withItsOwnEtcd), Announce, "member a"},

		{"a member leaves etcd first", viewOf(5, departing(d, e)), LeaveEtcd, "member d"},
		{"and is then dismantled", viewOf(5, departing(d, e), unlisted(d)), Dismantle, "member d"},
		{"never without etcd's word", viewOf(5, departing(d, e), blind), Wait, "no etcd member"},
		{"nor while one that stays is down", viewOf(5, departing(d, e), down(a)), Wait, "member a"},
		{"nor before its successor has joined", viewOf(4, departing(c), unlisted(d)), Wait, "member d"},
		{"nor during a replacement", viewOf(5, departing(d, e), replacing("a", "i-old"), down(a)), Wait, "member a is being replaced"},
		{"a dead one goes first", viewOf(5, departing(d, e), down(e)), LeaveEtcd, "member e"},
		{"and before its successor, which etcd would refuse", viewOf(4, departing(c), down(c), unlisted(d)), LeaveEtcd, "member c"},
		{"unless the rest could not agree", viewOf(5, departing(e), down(e, d, c)), Wait, "need 3 healthy voters, and have 2"},

		{"a lost volume is left alone", viewOf(3, lostB, down(b)), Rest, ""},
		{"a discarded one leaves etcd first", viewOf(3, lostB, down(b), discardingB), LeaveEtcd, "member b"},
		{"and is then replaced", viewOf(3, lostB, unlisted(b), discardingB), ReplaceVolume, "member b"},
		{"but not without a quorum", viewOf(3, lostB, discardingB, blind), Wait, "no etcd member"},
		{"nor if it is the only copy", viewOf(1, func(v *View) { v.Members[a].Discarding = true }), Wait, "only copy"},
		{"a stale binding removes nobody twice", viewOf(3, discardingB, func(v *View) { v.Members[b].HasSuccessor = true }), ReplaceVolume, "member b"},
	} {
		expectStep(t, test.name, test.view.Next(), test.action, test.message)
	}
}

func TestADeletedGroupLeavesAnEtcdThatOthersShare(t *testing.T) {
	expectStep(t, "alone", viewOf(3).NextToDelete(), Dismantle, "")
	expectStep(t, "not known to be alone", viewOf(3, blind).NextToDelete(), Wait, "provision --delete")
	expectStep(t, "half deleted", viewOf(3, blind, each([]int{a, b}, func(v *View, i int) { v.Members[i].Attached = false })).NextToDelete(), Dismantle, "")
	expectStep(t, "with a dead stranger", viewOf(3, outsider("refused")).NextToDelete(), Dismantle, "")
	expectStep(t, "shared", viewOf(3, outsider("")).NextToDelete(), LeaveEtcd, "member a")
	expectStep(t, "shared, one down", viewOf(3, outsider(""), down(c)).NextToDelete(), LeaveEtcd, "member c")
	expectStep(t, "shared, the other down", viewOf(3, joining, outsider("refused")).NextToDelete(), Wait, "original")
	expectStep(t, "shared and down", viewOf(3, joining, blind).NextToDelete(), Wait, "existingCluster")
	left := viewOf(3, outsider(""), unlisted(a, b, c))
	expectStep(t, "shared, all have left", left.NextToDelete(), Dismantle, "")
	if left.ReclaimPolicy(left.Members[a]) != RetireVolume || viewOf(3).ReclaimPolicy(left.Members[a]) != KeepVolume {
		t.Error("a volume must be retired exactly if its member has left etcd")
	}
}

// Whatever is seen, a step stops a healthy voter only if all the others are healthy, and ends a voter's machine
// only after announcing it.
func TestNoStepCostsTheQuorum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := healthy(rapid.IntRange(1, 7).Draw(t, "members"))
		for i := range v.Members {
			for _, apply := range []change{outdated(i), outdated(i), down(i), departing(i), replacing(v.Members[i].Name, v.Members[i].Instance.ID),
				func(v *View) { v.Members[i].Discarding = true }, func(v *View) { v.Members[i].Attached = false }, unlisted(i)} {
				if rapid.IntRange(0, 7).Draw(t, "odds") == 7 {
					apply(v)
				}
			}
		}
		step := v.Next()
		entry := v.inEtcd(step.Member)
		switch {
		case entry == nil, step.Action <= Announce:
		case step.Action == Dismantle, step.Action == ReplaceVolume:
			t.Fatalf("%+v while etcd lists the member", step)
		case step.Action == Terminate && (v.Group.Status.Replacing == nil || v.Group.Status.Replacing.InstanceID != step.Member.Instance.ID):
			t.Fatalf("%+v was not announced", step)
		case entry.Trouble == "" && v.unhealthyVoter() != "":
			t.Fatalf("%+v while %s", step, v.unhealthyVoter())
		}
	})
}

func TestLosingOneZoneMustNotLoseTheQuorum(t *testing.T) {
	for zones, want := range map[string]string{"xyz": "", "xxyyz": "", "xyx": "zone x has 2 of 3 etcd members (a, c)", "xxxyz": "3 of 5", "x": "1 of 1"} {
		v := healthy(len(zones))
		for i, zone := range zones {
			v.Members[i].Zone = string(zone)
		}
		if got := v.Warnings(); (len(got) == 0) != (want == "") || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("zones %s: got %v, want %q", zones, got, want)
		}
	}
}

func TestFindingsNameWhatIsWrong(t *testing.T) {
	reasons := func(v *View, age time.Duration) (list []string) {
		for _, f := range append(v.Problems(launch.Add(age)), v.Warnings()...) {
			list = append(list, f.Reason)
		}
		return list
	}
	for want, got := range map[string][]string{
		"":                             reasons(viewOf(5, down(a)), time.Minute),
		"QuorumAtRisk":                 reasons(viewOf(3, down(a)), time.Minute),
		"MemberUnhealthy QuorumAtRisk": reasons(viewOf(3, down(a)), time.Hour),
		"VolumeLost QuorumAtRisk":      reasons(viewOf(3, lostB, down(b)), time.Minute),
		"EtcdUnavailable":              reasons(viewOf(3, blind), time.Hour),
		"ForeignEtcdMember":            reasons(viewOf(3, outsider("")), time.Hour),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestOpenShiftsOwnMastersAreRefused(t *testing.T) {
	masters, joiners := &v1alpha1.StatefulNodeGroup{Spec: v1alpha1.StatefulNodeGroupSpec{Role: v1alpha1.RoleControlPlane}}, viewOf(1, joining).Group
	openShift, kubeadm := &cluster.Facts{}, &cluster.Facts{Standalone: true}
	if CheckCluster(masters, openShift) == nil || CheckCluster(joiners, openShift) == nil {
		t.Error("OpenShift's control plane was not refused")
	}
	if CheckCluster(masters, kubeadm) != nil || CheckCluster(healthy(1).Group, openShift) != nil {
		t.Error("kubeadm's control plane, or an etcd of its own, was refused")
	}
}
