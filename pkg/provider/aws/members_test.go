package aws

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// memberFixture is one StatefulNodeGroup, with the changes that were made for it.
type memberFixture struct {
	*fixture
	spec *v1alpha1.StatefulNodeGroup
}

func newMembers(t *testing.T, name string, members ...string) *memberFixture {
	f := newFixture(t, name, 0, 0)
	f.client = clientWith(t, awssim.AccessKeyID)
	return &memberFixture{f, network.StatefulNodeGroup(name, v1alpha1.RoleEtcd, members...)}
}

func (f *memberFixture) userData() stateful.UserData {
	all := stateful.UserData{}
	for _, listed := range f.spec.Spec.Members {
		all[listed.Name] = script
	}
	return all
}

func (f *memberFixture) look() (stateful.Group, stateful.State) {
	group := must.Get(f.client.ObserveMembers(f.Context(), f.spec))
	return group, group.Inspect(f.userData())
}

func (f *memberFixture) state() stateful.State {
	_, state := f.look()
	return state
}

func (f *memberFixture) pass(gate provider.Gate) (bool, error) {
	f.Helper()
	group, state := f.look()
	if len(state.Problems) > 0 {
		f.Fatalf("problems: %v", state.Problems)
	}
	return stateful.EnsureAll(f.Context(), gate, group, f.spec, state.Members, f.userData(), provider.Claim{})
}

// apply returns the changes that it took to make the group as specified.
func (f *memberFixture) apply() []string {
	f.Helper()
	f.changes = nil
	for range 3 {
		if must.Get(f.pass(f.gate)) {
			return f.changes
		}
	}
	f.Fatalf("incomplete after %q", f.changes)
	return nil
}

func (f *memberFixture) delete(name string, policy stateful.ReclaimPolicy) {
	for range 6 {
		group, state := f.look()
		if !slices.ContainsFunc(state.Members, func(m stateful.Member) bool { return m.Name == name }) ||
			must.Get(group.Delete(f.Context(), f.gate, name, policy)) {
			return
		}
	}
	f.Fatalf("still there after %q", f.changes)
}

func (f *memberFixture) disks() ([]ec2types.Volume, []ec2types.NetworkInterface) {
	volumes, interfaces, err := sim.MemberDisks(f.Context(), network, f.spec.Name)
	return must.Get(volumes, err), interfaces
}

func (f *memberFixture) founders() (owners []string) {
	volumes, _ := f.disks()
	for _, volume := range volumes {
		if has := tagsOf(volume.Tags); has.has(founderTag) {
			owners = append(owners, strings.TrimPrefix(has[ownerTag], "test/StatefulNodeGroup/"))
		}
	}
	return owners
}

func TestEachMemberHasItsOwnGroupVolumeAndAddressEvenInOneZone(t *testing.T) {
	f := newMembers(t, "own", "c", "a", "b")
	f.spec.Spec.Members[2].SubnetID, f.spec.Spec.Members[0].Address = network.SubnetIDs[0], "10.0.0.77"
	f.apply()
	volumes, interfaces := f.disks()
	if len(volumes) != 3 || len(interfaces) != 3 || !slices.Equal(f.founders(), []string{"own/a"}) {
		t.Fatalf("%d volumes, %d interfaces, founders %v", len(volumes), len(interfaces), f.founders())
	}
	state := f.state()
	for _, m := range state.Members {
		volume := volumes[slices.IndexFunc(volumes, func(v ec2types.Volume) bool { return *v.VolumeId == m.VolumeID })]
		if !*volume.Encrypted || *volume.Size != 20 || *volume.AvailabilityZone != m.Zone || tagsOf(volume.Tags)[ownerTag] != "test/StatefulNodeGroup/own/"+m.Name {
			t.Errorf("member %s has the volume %+v with %v", m.Name, volume, tagsOf(volume.Tags))
		}
		group := must.Get(f.client.describeGroups(f.Context(), "test-own-"+m.Name))[0]
		if *group.MinSize != 1 || *group.MaxSize != 1 || len(group.Instances) != 1 {
			t.Errorf("member %s has a group of %d to %d", m.Name, *group.MinSize, *group.MaxSize)
		}
		if keys := strings.Join(tagsOfGroup(&group).keys(), " "); strings.Contains(keys, "autoscale") {
			t.Errorf("the autoscaler could find a group with %s", keys)
		}
	}
	if got := state.Members[2].Address.String(); got != "10.0.0.77" {
		t.Errorf("member c has the address %s", got)
	}
	if again := f.apply(); len(again) > 0 {
		t.Errorf("a second run made %q", again)
	}
}

func TestAnAddressThatWasTakenSinceItsInterfaceWasDeletedIsNamed(t *testing.T) {
	f, address := newMembers(t, "taken", "a"), "10.0.15.50"
	subnet := &f.spec.Spec.Members[0].SubnetID
	f.spec.Spec.Members[0].Address = address
	f.apply()
	f.spec.Spec.Members[0].Address = ""
	f.delete("a", stateful.KeepVolume)
	_, kept := f.disks()
	must.Get(sim.EC2.DeleteNetworkInterface(t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: kept[0].NetworkInterfaceId}))
	theirs := must.Get(sim.EC2.CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: subnet, PrivateIpAddress: &address}))

	if _, err := f.pass(f.gate); err == nil || faultOf(err).Reason != "AddressTaken" || !strings.Contains(err.Error(), "member a needs the address "+address) {
		t.Fatalf("the error is %v", err)
	}
	must.Get(sim.EC2.DeleteNetworkInterface(t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: theirs.NetworkInterface.NetworkInterfaceId}))
	if f.apply(); f.state().Members[0].Address.String() != address {
		t.Errorf("the member came back as %+v", f.state().Members[0])
	}
}

func TestNothingIsCreatedTwiceWhileEC2DoesNotShowItYet(t *testing.T) {
	f := newMembers(t, "unseen", "a")
	remove := sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		if call.Action == "DescribeVolumes" || call.Action == "DescribeNetworkInterfaces" {
			return awssim.Reply{Status: 200, Body: []byte("<" + call.Action + "Response><requestId>1</requestId></" + call.Action + "Response>")}
		}
		return serve()
	})
	for range 3 {
		if must.Get(f.pass(f.gate)) || f.state().Members[0].VolumeLost {
			t.Fatal("a volume that was never seen was taken as complete, or as lost")
		}
	}
	remove()
	f.apply()
	if volumes, interfaces := f.disks(); len(volumes) != 1 || len(interfaces) != 1 {
		t.Errorf("%d volumes and %d interfaces", len(volumes), len(interfaces))
	}
}

func TestOnlyANewClusterHasAFounder(t *testing.T) {
	f := newMembers(t, "grown", "m")
	f.apply()
	f.spec.Spec.Members = network.StatefulNodeGroup("", "", "m", "a", "b").Spec.Members
	f.apply()
	if got := f.founders(); !slices.Equal(got, []string{"grown/m"}) {
		t.Errorf("founders after growing: %v", got)
	}
	f = newMembers(t, "joining", "a")
	f.spec.Spec.ExistingCluster = &v1alpha1.ExistingCluster{EtcdEndpoints: []string{"https://127.0.0.1:1"}}
	if f.apply(); len(f.founders()) > 0 {
		t.Errorf("founders in an existing cluster: %v", f.founders())
	}
}

func TestAChangeThatAVolumeCannotFollowIsRefused(t *testing.T) {
	f := newMembers(t, "fixed", "a")
	f.apply()
	original := f.spec
	for want, change := range map[string]func(*v1alpha1.StatefulNodeGroupSpec){
		"is in us-east-1b":      func(s *v1alpha1.StatefulNodeGroupSpec) { s.Members[0].SubnetID = network.SubnetIDs[1] },
		"not 10.0.0.4":          func(s *v1alpha1.StatefulNodeGroupSpec) { s.Members[0].Address = "10.0.0.4" },
		"cannot shrink":         func(s *v1alpha1.StatefulNodeGroupSpec) { s.Volume.SizeGiB = 19 },
		"cannot change its key": func(s *v1alpha1.StatefulNodeGroupSpec) { s.Volume.KMSKeyID = "alias/other" },
		"was made for Etcd":     func(s *v1alpha1.StatefulNodeGroupSpec) { s.Role = v1alpha1.RoleControlPlane },
	} {
		f.spec = original.DeepCopy()
		if change(&f.spec.Spec); !hasFault(f.state().Problems, "VolumeCannotFollow", want) {
			t.Errorf("want %q, got %v", want, f.state().Problems)
		}
	}
	f.spec = original
	f.spec.Spec.Volume.SizeGiB = 30
	f.apply()
	if volumes, _ := f.disks(); len(volumes) != 1 || *volumes[0].Size != 30 {
		t.Errorf("the volume has not grown: %q", f.changes)
	}
}

func TestALostVolumeIsNotReplacedEvenIfTheInterfaceIsLostToo(t *testing.T) {
	f := newMembers(t, "lost", "a")
	f.apply()
	before := f.state().Members[0]
	_, interfaces := f.disks()
	must.Get(sim.EC2.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &before.VolumeID}))
	must.Get(sim.EC2.DeleteNetworkInterface(t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: interfaces[0].NetworkInterfaceId}))
	f.apply()
	volumes, interfaces := f.disks()
	if after := f.state().Members[0]; !after.VolumeLost || after.VolumeID != before.VolumeID || after.Address != before.Address || len(volumes) > 0 || len(interfaces) != 1 {
		t.Errorf("%+v became %+v, with %d volumes and %d interfaces", before, after, len(volumes), len(interfaces))
	}
}

func TestAGroupMadeAgainCarriesOnFromItsVolumesButNotFromARetiredOne(t *testing.T) {
	f := newMembers(t, "again", "a")
	f.apply()
	before := f.state().Members[0]
	f.delete("a", stateful.KeepVolume)
	if volumes, interfaces := f.disks(); len(volumes) != 1 || len(interfaces) != 1 {
		t.Fatalf("%d volumes and %d interfaces are left", len(volumes), len(interfaces))
	}
	f.apply()
	if after := f.state().Members[0]; after.VolumeID != before.VolumeID || after.Address != before.Address {
		t.Errorf("%+v came back as %+v", before, after)
	}
	f.delete("a", stateful.RetireVolume)
	f.apply()
	if after := f.state().Members[0]; after.VolumeID == before.VolumeID || after.VolumeLost {
		t.Errorf("after its volume was retired, the member is %+v", after)
	}
	f.delete("a", stateful.DeleteVolume)
	if volumes, _ := f.disks(); len(volumes) != 1 || *volumes[0].VolumeId != before.VolumeID {
		t.Errorf("want only the retired volume, got %d", len(volumes))
	}
}

func TestAMemberThatGotNoFurtherThanItsTemplateIsStillFound(t *testing.T) {
	f := newMembers(t, "half", "a")
	_, err := f.pass(func(description string, change func() error) error {
		if !strings.Contains(description, "launch template") {
			return fmt.Errorf("killed")
		}
		return change()
	})
	f.spec.Spec.Members[0].Name = "b"
	if members := f.state().Members; err == nil || len(members) != 2 || !members[0].Departing {
		t.Errorf("%v: members %+v", err, members)
	}
}

func TestSecurityGroupsOfAnAddressWaitForItsNewMachine(t *testing.T) {
	f := newMembers(t, "guarded", "a")
	f.apply()
	other := must.Get(sim.EC2.CreateSecurityGroup(t.Context(), &ec2.CreateSecurityGroupInput{VpcId: &network.VPCID, GroupName: new("other"), Description: new("other")})).GroupId
	f.spec.Spec.AWS.SecurityGroupIDs = []string{*other}
	follows := func() bool {
		f.apply()
		_, interfaces := f.disks()
		return slices.ContainsFunc(interfaces[0].Groups, func(g ec2types.GroupIdentifier) bool { return aws.ToString(g.GroupId) == *other })
	}
	if follows() {
		t.Error("the interface changed under the old machine")
	}
	if must.Do(sim.Crash(t.Context(), f.state().Members[0].Instance.ID)); !follows() {
		t.Error("the interface did not change for the new machine")
	}
}

func TestControlPlaneMembersRegisterOnlyWithTargetGroupsThatTheyCanReachThemselvesThrough(t *testing.T) {
	f := newMembers(t, "masters", "a")
	f.spec.Spec.Role = v1alpha1.RoleControlPlane
	good := must.Get(sim.CreateTargetGroup(t.Context(), network, "good", "instance", false))
	for arn, want := range map[string][2]string{
		must.Get(sim.CreateTargetGroup(t.Context(), network, "preserving", "instance", true)): {"ClientIPPreserved", "preserve_client_ip.enabled"},
		must.Get(sim.CreateTargetGroup(t.Context(), network, "addresses", "ip", false)):       {"TargetGroupUnusable", "of type ip"},
		strings.Replace(good, "/good/", "/gone/", 1):                                          {"TargetGroupUnusable", "correct the ARN"},
	} {
		f.spec.Spec.AWS.TargetGroupARNs = []string{good, arn}
		if !hasFault(f.state().Problems, want[0], want[1]) {
			t.Errorf("want %v, got %v", want, f.state().Problems)
		}
	}
	for _, arns := range [][]string{{good}, nil} {
		f.spec.Spec.AWS.TargetGroupARNs = arns
		f.apply()
		if got := must.Get(f.client.describeGroups(t.Context(), "test-masters-a"))[0].TargetGroupARNs; !slices.Equal(got, arns) {
			t.Errorf("registered with %v, want %v", got, arns)
		}
	}
}
