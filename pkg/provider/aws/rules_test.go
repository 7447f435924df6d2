package aws

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// pageSizes returns, by the name of each SDK method that a struct holds and that can page, its parameter for that.
func pageSizes(holder reflect.Type, found map[string]string) map[string]string {
	for field := range holder.Fields() {
		if kind := field.Type; kind.Kind() == reflect.Struct {
			pageSizes(kind, found)
		} else if kind.Kind() == reflect.Func && kind.NumIn() == 3 {
			for _, param := range []string{"MaxResults", "MaxRecords"} {
				if _, has := kind.In(1).Elem().FieldByName(param); has {
					found[field.Name] = param
				}
			}
		}
	}
	return found
}

// expectPaging fails the test for a listing without a page size, unless that names the one thing that it wants.
func expectPaging(t *testing.T, calls []awssim.Call) {
	byID := []string{"InstanceId.1", "SubnetId.1", "LaunchTemplateVersion.1", "CapacityReservationId.1"}
	params := pageSizes(reflect.TypeFor[Host](), pageSizes(reflect.TypeFor[Client](), map[string]string{}))
	for _, call := range calls {
		named := slices.ContainsFunc(byID, call.Params.Has)
		if param := params[call.Action]; param != "" && call.Params != nil && !named && !call.Params.Has(param) {
			t.Errorf("%s has no %s: %v", call, param, call.Params)
		}
	}
}

// settle passes until the members are complete, and returns the first error that would end `provision`.
func (f *memberFixture) settle() error {
	f.Helper()
	for range 12 {
		complete, err := f.pass(f.gate)
		if err != nil && !provider.Retryable(err) || complete {
			return err
		}
	}
	f.Fatalf("incomplete after %q", f.changes)
	return nil
}

// boot has the member's own instance take its address and volume.
func (f *memberFixture) boot(member int) (*stateful.Assignment, error) {
	return f.claim(HostOf(sim.Config(sim.MemberKey("test", f.spec.Name)), f.state().Members[member].Instance.ID))
}

func expectFault(t *testing.T, err error, reason, part string) {
	t.Helper()
	if err == nil || faultOf(err).Reason != reason || !strings.Contains(err.Error(), part) {
		t.Fatalf("want %s with %q, got %v", reason, part, err)
	}
}

func TestMembersAreMadeAndBootInALargeAccount(t *testing.T) {
	f := newMembers(t, "large", "a", "b", "c")
	defer sim.SetQuirks(awssim.Quirks{LargeAccount: true})()
	sim.SetPageSize(2)
	defer sim.SetPageSize(0)
	f.apply()
	if assigned := must.Get(f.boot(2)); len(assigned.Peers) != 2 {
		t.Errorf("member c got %+v", assigned)
	}
}

func TestAnInterfaceThatIsNotListedYetIsNeitherDoubledNorAStrangers(t *testing.T) {
	f := newMembers(t, "lagging", "a", "b", "c")
	f.spec.Spec.Members[1].Address = "10.0.31.9"
	defer sim.SetQuirks(awssim.Quirks{InterfaceLag: 5})()
	must.Succeed(t, f.settle())
	if volumes, interfaces := f.disks(); len(volumes) != 3 || len(interfaces) != 3 || len(f.founders()) != 1 {
		t.Errorf("%d volumes, %d interfaces, founders %v", len(volumes), len(interfaces), f.founders())
	}
}

func TestANewInstanceProfileIsWaitedFor(t *testing.T) {
	members, workers := newMembers(t, "profiled", "a"), newFixture(t, "profiled", 1, 1)
	defer sim.SetQuirks(awssim.Quirks{ProfileLag: 2})()
	must.Do(sim.CreateProfile("new-members", "new-member-role"))
	must.Do(sim.CreateProfile("new-workers", "new-worker-role"))
	members.spec.Spec.AWS.InstanceProfile, workers.spec.Spec.AWS.InstanceProfile = "new-members", "new-workers"
	must.Succeed(t, members.settle())
	for range 2 {
		expectFault(t, workers.observe(script).Apply(t.Context(), workers.gate, workers.settings(script)), "CloudCatchingUp", unknownProfile)
	}
	workers.apply(script)
	if workers.described() == nil {
		t.Error("the workers' group was not made")
	}
}

func TestAnAnswerThatLastsIsNoLongerExcused(t *testing.T) {
	var l lag
	start := time.Now()
	for _, step := range []struct {
		answer  string
		after   time.Duration
		excused bool
	}{
		{"a", 0, true}, {"a", maxLag - time.Second, true}, {"a", maxLag, false}, {"b", maxLag, true},
		{"a", 9 * maxLag, false}, {"a", 18 * maxLag, false}, {"a", time.Hour, true},
	} {
		if l.isRecentAt(step.answer, start.Add(step.after)) != step.excused {
			t.Errorf("%+v does not hold", step)
		}
	}
}

func TestASuccessorDoesNotWaitOutTheDeregistrationDelay(t *testing.T) {
	f := newMembers(t, "draining", "a")
	f.spec.Spec.Role = v1alpha1.RoleControlPlane
	f.spec.Spec.ControlPlane = &v1alpha1.ControlPlaneSettings{ExternalEtcdEndpoints: []string{"https://127.0.0.1:1"}}
	f.spec.Spec.AWS.TargetGroupARNs = []string{must.Get(sim.CreateTargetGroup(t.Context(), network, "draining", "instance", false))}
	f.apply()
	must.Get(f.boot(0))
	defer sim.SetQuirks(awssim.Quirks{DeregistrationDelay: true})()
	group, before := f.look()
	must.Do(group.Terminate(t.Context(), f.gate, "a"))
	_, err := f.boot(0)
	expectFault(t, err, "StillHeld", before.Members[0].Instance.ID)

	group, state := f.look()
	if step := (&stateful.View{Group: f.spec, Members: state.Members}).Next(); step.Action != stateful.EndLingering {
		t.Fatalf("the next step is %+v", step)
	}
	must.Do(group.EndLingering(t.Context(), f.gate, "a"))
	must.Get(f.boot(0))
	if f.state().Members[0].Lingering {
		t.Error("the old machine would be ended again")
	}
}

func TestAGroupWithATargetGroupThatCannotBeReadIsSeenAndDeleted(t *testing.T) {
	f := newMembers(t, "foreign", "a")
	f.spec.Spec.Role = v1alpha1.RoleControlPlane
	f.apply()
	for _, place := range []string{"us-west-2:123456789012", "us-east-1:999999999999"} {
		f.spec.Spec.AWS.TargetGroupARNs = []string{"arn:aws:elasticloadbalancing:" + place + ":targetgroup/api/0123456789abcdef"}
		if state := f.state(); !hasFault(state.Problems, "TargetGroupUnusable", place) || state.Members[0].Instance == nil {
			t.Errorf("with %s: %+v", place, state)
		}
	}
	defer sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		if call.Service == "elasticloadbalancing" {
			return call.Error(403, "AccessDenied", "not allowed")
		}
		return serve()
	})()
	if problems := f.state().Problems; !hasFault(problems, "PermissionDenied", "DescribeTargetGroups") {
		t.Errorf("the problems are %v", problems)
	}
	f.delete("a", stateful.DeleteVolume)
	if volumes, interfaces := f.disks(); len(volumes)+len(interfaces) > 0 {
		t.Errorf("%d volumes and %d interfaces are left", len(volumes), len(interfaces))
	}
}

func TestAnAddressIsHeldForAsLongAsItsVolumeIsKept(t *testing.T) {
	f := newMembers(t, "held", "a")
	f.apply()
	before := f.state().Members[0]
	rival := &ec2.CreateNetworkInterfaceInput{SubnetId: &network.SubnetIDs[0], PrivateIpAddress: new(before.Address.String())}
	expectHeld := func(when string) {
		if _, err := sim.EC2.CreateNetworkInterface(t.Context(), rival); !hasCode(err, "InvalidIPAddress.InUse") {
			t.Fatalf("%s, taking the address gives %v", when, err)
		}
	}
	must.Get(f.boot(0))
	must.Do(sim.Crash(t.Context(), before.Instance.ID))
	expectHeld("between two machines")
	f.delete("a", stateful.KeepVolume)
	expectHeld("after the group's deletion")

	// An admin who deletes the data gets a new cluster, not a lost volume.
	must.Get(sim.EC2.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &before.VolumeID}))
	f.apply()
	if after := f.state().Members[0]; after.VolumeLost || after.Address != before.Address || len(f.founders()) != 1 {
		t.Errorf("%+v came back as %+v", before, after)
	}
	f.delete("a", stateful.RetireVolume)
	must.Get(sim.EC2.CreateNetworkInterface(t.Context(), rival))
}

func TestEveryAddressIsHeldBeforeAnyMachineIsLaunched(t *testing.T) {
	f := newMembers(t, "early", "a", "b", "c")
	must.Get(f.pass(f.gate))
	if _, interfaces := f.disks(); len(interfaces) != 3 || f.state().Members[0].Instance != nil {
		t.Errorf("the first pass made %q", f.changes)
	}
}
