package aws

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// host returns a new instance with the given owner, as it learns of itself from its metadata.
func (f *memberFixture) host(owner string) *Host {
	instance := must.Get(sim.Launch(f.Context(), network, 0))
	must.Get(sim.EC2.CreateTags(f.Context(), &ec2.CreateTagsInput{Resources: []string{instance.ID}, Tags: tags{ownerTag: "test/" + owner}.forEC2()}))
	for _, variable := range sim.InstanceEnv(instance, sim.MemberKey("test", f.spec.Name)) {
		name, value, _ := strings.Cut(variable, "=")
		f.Setenv(name, value)
	}
	return must.Get(NewHost(f.Context()))
}

// claim tries for as long as a machine that nobody holds up needs.
func (f *memberFixture) claim(h *Host) (assigned *stateful.Assignment, err error) {
	for range 3 {
		if assigned, err = h.Claim(f.Context()); err == nil {
			break
		}
	}
	return assigned, err
}

func TestOfTwoInstancesThatRaceOneGetsBothAndTheOtherWaitsUntilItIsGone(t *testing.T) {
	f := newMembers(t, "race", "a")
	f.apply()
	hosts, firstCall := []*Host{f.host("StatefulNodeGroup/race/a"), f.host("StatefulNodeGroup/race/a")}, len(sim.Calls())

	// Both have seen the volume and the interface free before either attaches.
	var arrived, racing sync.WaitGroup
	arrived.Add(len(hosts))
	remove := sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		if call.Action == "AttachNetworkInterface" {
			arrived.Done()
			arrived.Wait()
		}
		return serve()
	})
	errs := make([]error, len(hosts))
	for i, h := range hosts {
		racing.Go(func() { _, errs[i] = f.claim(h) })
	}
	racing.Wait()
	remove()
	won := slices.Index(errs, nil)
	if won < 0 || errs[1-won] == nil || fault.From(errs[1-won], "").Reason != "StillHeld" {
		t.Fatalf("the race ended with %v", errs)
	}
	winner, loser := hosts[won], hosts[1-won]
	if volumes, interfaces := f.disks(); volumeHolder(&volumes[0]) != winner.instanceID || interfaceHolder(&interfaces[0]) != winner.instanceID {
		t.Fatalf("the winner does not have both: %+v, %+v", volumes[0].Attachments, interfaces[0].Attachment)
	}

	first := must.Get(f.claim(winner))
	if !first.Blank || !first.Founder || first.Name != "race-a" || first.Gateway.String() != "10.0.0.1" || first.Address.Bits() != 20 {
		t.Errorf("the first assignment is %+v", first)
	}
	must.Do(winner.MarkFormatted(t.Context(), first))
	must.Get(sim.EC2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{winner.instanceID}}))
	f.apply()
	second := must.Get(f.claim(loser))
	if second.Blank || !second.Founder || second.VolumeID != first.VolumeID || second.Address != first.Address {
		t.Errorf("%+v was taken over as %+v", first, second)
	}
	must.Do(loser.MarkFounded(t.Context(), second))
	if f.apply(); must.Get(f.claim(loser)).Founder {
		t.Error("the right to initialise came back")
	}
	if i := slices.IndexFunc(sim.Calls()[firstCall:], func(c awssim.Call) bool { return strings.HasPrefix(c.Action, "Detach") }); i >= 0 {
		t.Errorf("%s was called", sim.Calls()[firstCall+i])
	}
}

func TestAnInstanceTakesOnlyItsOwnMembersVolumeAndNeverASecond(t *testing.T) {
	f := newMembers(t, "one", "a", "b", "c")
	for i := range f.spec.Spec.Members {
		f.spec.Spec.Members[i].SubnetID = network.SubnetIDs[0]
	}
	f.apply()
	members, h := f.state().Members, f.host("StatefulNodeGroup/one/b")
	assigned := must.Get(f.claim(h))
	if assigned.VolumeID != members[1].VolumeID || assigned.Founder ||
		assigned.AwaitsFounder != "test/StatefulNodeGroup/one/a" || len(assigned.Peers) != 2 {
		t.Errorf("member b got %+v", assigned)
	}
	must.Get(sim.EC2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{h.instanceID}, Tags: tags{ownerTag: "test/StatefulNodeGroup/one/c"}.forEC2()}))
	if _, err := f.claim(h); err == nil || fault.From(err, "").Reason != "SecondVolume" {
		t.Errorf("as a second member: %v", err)
	}
	volumes, _ := f.disks()
	if held := slices.DeleteFunc(volumes, func(v ec2types.Volume) bool { return volumeHolder(&v) == "" }); len(held) != 1 {
		t.Errorf("%d volumes are attached", len(held))
	}
	if _, err := f.claim(f.host("NodeGroup/workers")); err == nil || !fault.From(err, "").Permanent {
		t.Errorf("as a worker: %v", err)
	}
}

func TestAnInstanceWhoseVolumeIsLostTakesNoOtherWithItsTags(t *testing.T) {
	f := newMembers(t, "twin", "a")
	f.apply()
	volumes, _ := f.disks()
	must.Get(sim.EC2.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: volumes[0].VolumeId}))
	must.Get(sim.EC2.CreateVolume(t.Context(), &ec2.CreateVolumeInput{AvailabilityZone: volumes[0].AvailabilityZone, Size: volumes[0].Size,
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeVolume, Tags: volumes[0].Tags}}}))
	h := f.host("StatefulNodeGroup/twin/a")
	if _, err := f.claim(h); err == nil || fault.From(err, "").Reason != "VolumeLost" || !f.state().Members[0].VolumeLost {
		t.Errorf("got %v", err)
	}
	if _, err := h.Secret(t.Context(), "/clustercloud/test/absent"); err == nil || !strings.Contains(err.Error(), "has no /clustercloud/test/absent") {
		t.Errorf("a missing key gives %v", err)
	}
}
