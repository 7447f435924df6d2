package nodegroups

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func (w *world) tag(group *v1alpha1.NodeGroup, key string) string {
	for _, tag := range w.scalingGroups(group)[0].Tags {
		if *tag.Key == key {
			return *tag.Value
		}
	}
	return ""
}

// forget removes the NodeGroup from the cluster, and leaves the cloud as it is.
func (w *world) forget(group *v1alpha1.NodeGroup) {
	w.stop()
	w.dropFinalizers(group.Name)
	must.Succeed(w, local.Client.Delete(w.Context(), group))
}

// discovers waits for the cluster's autoscaler to look for the value that the group has, or for another.
func (w *world) discovers(group *v1alpha1.NodeGroup, want bool) {
	w.Helper()
	w.eventually(func() error {
		deployment, err := get(autoscaler())
		if err != nil {
			return err
		}
		args := strings.Join(deployment.Spec.Template.Spec.Containers[0].Args, " ")
		found := strings.Contains(args, ",clustercloud.io/autoscaled="+w.tag(group, "clustercloud.io/autoscaled")+" ")
		return expect(found == want && strings.Contains(args, w.ClusterID+",clustercloud.io/autoscaled="), "the autoscaler has %s", args)
	})
}

func TestASecondClusterOfTheSameNameChangesNothingAndSaysWhy(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.NodeGroup("workers", 3, 5)
	w.runs(group)
	w.discovers(group, true)
	theirs, changes := w.running(group), len(w.calls(""))

	// The second cluster has the NodeGroup, other user data, and none of the Nodes.
	w.forget(group)
	w.stopMachines()
	must.Succeed(w, local.Client.DeleteAllOf(t.Context(), &corev1.Node{}))
	w.put(secret("openshift-machine-api", "worker-user-data", "userData", `{"cluster": "second"}`))
	group = w.NodeGroup("workers", 1, 2)
	w.put(group)
	w.start()
	w.becomes(group, "Degraded", "OwnedByAnotherCluster", v1alpha1.AdoptAnnotation)

	w.infrastructure.Status.APIServerInternalURL = "https://127.0.0.1:1"
	must.Succeed(w, local.SetInfrastructure(t.Context(), w.infrastructure))
	w.discovers(group, false)
	w.provision("--delete", false, "another cluster of this name", w.NodeGroup("workers", 1, 2))
	must.Succeed(w, local.Client.Delete(t.Context(), group))
	w.eventually(func() error { return w.absent(group) })
	if calls := w.calls("")[changes:]; len(calls) > 0 || !slices.Equal(w.running(group), theirs) {
		t.Fatalf("the second cluster made the calls %v", calls)
	}

	// Once the first cluster is gone, the admin hands the group over.
	group = w.NodeGroup("workers", 1, 2)
	group.Annotations = map[string]string{v1alpha1.AdoptAnnotation: "true"}
	for _, instance := range theirs {
		w.stillborn.Store(instance.ID, true)
	}
	w.runMachines(0, 0)
	w.put(group)
	w.settles(group, 2)
	w.discovers(group, true)
	if len(group.Annotations) > 0 {
		t.Errorf("the annotations are %v", group.Annotations)
	}
}

func TestAGroupThatIsRestoredWithANewUIDReplacesNothing(t *testing.T) {
	w := newWorld(t, kubeadm)
	running, empty := w.NodeGroup("running", 2, 3), w.NodeGroup("empty", 0, 3)
	w.runs(running, empty)
	w.forget(running)
	w.forget(empty)
	running, empty = w.NodeGroup("running", 2, 3), w.NodeGroup("empty", 0, 3)
	w.runs(running, empty)
	if w.everLaunched(running) != 2 {
		t.Error("a machine was replaced")
	}
}

func TestAGroupIsNotMadeAgainOrLeftBehindWhenTheClusterIsRenamed(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.NodeGroup("workers", 1, 3)
	w.runs(group)
	w.infrastructure.Status.InfrastructureName += "x"
	must.Succeed(w, local.SetInfrastructure(t.Context(), w.infrastructure))
	w.becomes(group, "Degraded", "ClusterRenamed", w.ClusterID+"x")
	w.delete(group)
	if made := len(w.calls("CreateLaunchTemplate")) + len(w.calls("CreateAutoScalingGroup")); made != 2 {
		t.Errorf("%d templates and groups were made", made)
	}
}

func TestAGroupThatLosesItsTagsDoesNotOutliveItsNodeGroupUnseen(t *testing.T) {
	w := newWorld(t, openShift)
	untagged, disowned := w.NodeGroup("untagged", 1, 3), w.NodeGroup("disowned", 1, 3)
	w.runs(untagged, disowned)
	must.Get(sim.AutoScaling.DeleteTags(t.Context(), &autoscaling.DeleteTagsInput{Tags: []scaling.Tag{
		{Key: new("clustercloud.io/owner"), ResourceId: w.cloudName(untagged), ResourceType: new("auto-scaling-group")},
	}}))
	w.eventually(func() error { return expect(w.tag(untagged, "clustercloud.io/owner") != "", "the tag is not back") })
	w.delete(untagged)

	w.disown(disowned)
	w.becomes(disowned, "Degraded", "NameTaken", "")
	must.Succeed(w, local.Client.Delete(t.Context(), disowned))
	w.becomes(disowned, "Degraded", "NameTaken", "remove its finalizer")
	if len(w.running(disowned)) != 1 {
		t.Error("a group that cannot be shown to be ours was touched")
	}
}

func TestADeletionInAnotherRegionDoesNotLoseTheMachines(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.NodeGroup("workers", 1, 1)
	w.runs(group)
	setRegion := func(region string) {
		w.infrastructure.Status.PlatformStatus.AWS.Region = region
		must.Succeed(w, local.SetInfrastructure(t.Context(), w.infrastructure))
	}
	setRegion("eu-west-1")
	w.becomes(group, "Degraded", "SubnetNotFound", "eu-west-1")
	must.Succeed(w, local.Client.Delete(t.Context(), group))
	w.clock.jump(6 * time.Minute)
	w.becomes(group, "Degraded", "GroupNotFound", "check the region")
	setRegion(awssim.Region)
	w.eventually(func() error { return w.absent(group) })
	must.Succeed(w, w.nothingLeft(group))
}
