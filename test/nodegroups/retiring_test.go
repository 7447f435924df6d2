package nodegroups

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func (w *world) fixedGroup(name string, size int32) *v1alpha1.NodeGroup {
	group := w.NodeGroup(name, 0, 0)
	group.Spec.MaxSize, group.Spec.Size = nil, &size
	return group
}

// onlyGoes waits until exactly those Nodes' machines have been terminated, and the group has that many.
func (w *world) onlyGoes(group *v1alpha1.NodeGroup, size int, nodes ...corev1.Node) {
	w.Helper()
	var want []string
	for _, node := range nodes {
		want = append(want, instanceOf(node))
		w.eventually(func() error { return w.absent(&node) })
	}
	w.settles(group, size)
	if got := slices.Compact(slices.Sorted(slices.Values(w.terminated()))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Errorf("terminated %v, want %v", got, want)
	}
}

func TestKubectlScalesAFixedGroupAndAShrinkTakesTheCordonedNode(t *testing.T) {
	w := newWorld(t, openShift)
	fixed, autoscaled := w.fixedGroup("fixed", 2), w.NodeGroup("autoscaled", 0, 3)
	w.runs(fixed, autoscaled)
	must.Get(local.OC(t.Context(), "scale", "nodegroup/fixed", "--replicas=4"))
	w.settles(fixed, 4)
	if w.autoscaled(fixed) {
		t.Error("the autoscaler can find a group of a fixed size")
	}
	if _, err := local.OC(t.Context(), "scale", "nodegroup/autoscaled", "--replicas=2"); err == nil ||
		!strings.Contains(err.Error(), "sized by the autoscaler") {
		t.Errorf("scaling an autoscaled group: %v", err)
	}

	running := w.running(fixed)
	newest := slices.MaxFunc(running, func(a, b awssim.Instance) int { return a.LaunchedAt.Compare(b.LaunchedAt) })
	must.Get(local.OC(t.Context(), "adm", "drain", newest.PrivateDNSName))
	drained := w.cordoned()
	must.Get(local.OC(t.Context(), "scale", "nodegroup/fixed", "--replicas=3"))
	w.onlyGoes(fixed, 3, drained...)
}

func TestAnAnnotationReplacesOrRemovesThatMachine(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.NodeGroup("workers", 2, 4)
	w.runs(group)
	w.scale(group, 3)
	w.settles(group, 3)
	w.workload(3, 1, nil)
	nodes := w.nodes("")

	w.annotate(nodes[0], "Replace")
	w.eventually(func() error {
		got, err := get(group)
		return expect(slices.ContainsFunc(got.Status.Findings, func(f v1alpha1.Finding) bool {
			return f.Reason == "InvalidAnnotation"
		}), "no warning (%v)", err)
	})
	w.annotate(nodes[0], "replace")
	w.onlyGoes(group, 3, nodes[:1]...)
	w.annotate(nodes[1], "remove")
	w.onlyGoes(group, 2, nodes[:2]...)
	// At its minimum, the group gets a successor all the same.
	w.annotate(nodes[2], "remove")
	w.onlyGoes(group, 2, nodes...)
}

func TestANodeThatStaysNotReadyIsReplacedUnlessManyAre(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.fixedGroup("workers", 5)
	w.runs(group)
	nodes := w.nodes("")
	w.setReady(corev1.ConditionUnknown, 0, nodes...)
	w.clock.jump(time.Hour)
	w.becomes(group, "Degraded", "RepairStopped", "5 of the group's 5")
	w.passes(3)
	if w.everLaunched(group) != 5 || len(w.terminated())+len(w.cordoned()) > 0 {
		t.Fatal("a network fault cost a machine")
	}
	w.stop()
	w.setReady(corev1.ConditionTrue, 0, nodes[1:]...)
	w.start()
	w.onlyGoes(group, 5, nodes[0])
}

func TestNodesAreDrainedAheadOfSpotInterruptionsAndScheduledEvents(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.fixedGroup("spot", 2)
	group.Spec.AWS.Spot = &v1alpha1.AWSSpot{}
	w.runs(group)
	w.workload(4, 4, nil)
	nodes := w.nodes("")

	// No successor can join, so only what cannot wait is drained.
	w.stillborn.Store(w.ImageID, true)
	sim.Schedule(awssim.Event{InstanceID: instanceOf(nodes[1]), Code: "instance-retirement", At: time.Now().Add(72 * time.Hour)})
	w.becomes(group, "Progressing", "Replacing", "instance-retirement")
	sim.InterruptSpot(instanceOf(nodes[0]))
	w.eventually(func() error { return w.absent(&nodes[0]) })
	if len(w.terminated()) != 1 || len(w.cordoned()) > 0 {
		t.Errorf("terminated %v, and %d Nodes are cordoned", w.terminated(), len(w.cordoned()))
	}
	w.stillborn.Delete(w.ImageID)
	w.onlyGoes(group, 2, nodes...)
}

func TestADrainWaitsForProtectedPodsUntilTheAdminAllowsIt(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.fixedGroup("workers", 1)
	w.runs(group)
	workload, _ := w.workload(1, 1, nil)
	edit(w, workload, func(d *appsv1.Deployment) {
		d.Spec.Template.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
	})
	w.setReplicas(workload, 1)
	bare := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a-notebook"}, Spec: workload.Spec.Template.Spec}
	bare.Spec.NodeName = w.nodes("")[0].Name
	w.put(bare)

	edit(w, group, func(g *v1alpha1.NodeGroup) { g.Spec.Size = new(int32(0)) })
	w.becomes(group, "Progressing", "DrainBlocked", "default/a-notebook cannot leave Node "+bare.Spec.NodeName+": it has no controller")
	must.Succeed(w, local.Client.Delete(t.Context(), bare))
	w.becomes(group, "Progressing", "DrainBlocked", "safe-to-evict=false")
	edit(w, group, func(g *v1alpha1.NodeGroup) { g.Spec.Drain.EvictProtectedPods = true })
	w.settles(group, 0)
}

func TestANodeLeavesTheLoadBalancersAfterItsPodsAndBeforeItsMachine(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.fixedGroup("workers", 2)
	w.runs(group)
	_, budget := w.workload(1, 0, nil)
	var pods corev1.PodList
	must.Succeed(w, local.Client.List(t.Context(), &pods, client.MatchingLabels{"app": w.ClusterID}))
	busy := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pods.Items[0].Spec.NodeName}}
	excluded := func() (values []string) {
		for _, node := range w.nodes("") {
			if value, has := node.Labels[corev1.LabelNodeExcludeBalancers]; has {
				values = append(values, value)
			}
		}
		return values
	}
	for _, idle := range slices.DeleteFunc(w.nodes(""), func(n corev1.Node) bool { return n.Name == busy.Name }) {
		edit(w, &idle, func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "theirs" })
	}
	resize := func(size int32) { edit(w, group, func(g *v1alpha1.NodeGroup) { g.Spec.Size = &size }) }
	// AWS refuses every termination, so that the drains can be called off at their very end.
	var terminations atomic.Int32
	defer sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		if !terminates(call) {
			return serve()
		}
		for _, node := range w.nodes("") {
			if slices.Contains(call.InstanceIDs(), instanceOf(node)) && node.Labels[corev1.LabelNodeExcludeBalancers] == "" {
				w.Errorf("Node %s is terminated while it is in the load balancers", node.Name)
			}
		}
		terminations.Add(1)
		return call.Error(400, "ValidationError", "Not now.")
	})()

	resize(0)
	w.eventually(func() error { return expect(terminations.Load() > 1, "the idle Node is not drained") })
	if got := excluded(); len(w.cordoned()) != 2 || !slices.Equal(got, []string{"theirs"}) {
		t.Fatalf("while a pod still serves, %d Nodes are cordoned and the labels are %q", len(w.cordoned()), got)
	}
	w.allow(budget, 1)
	w.eventually(func() error { return expect(len(excluded()) == 2, "the labels are %q", excluded()) })
	resize(2)
	w.eventually(func() error { return expect(len(w.cordoned()) == 0, "the drains are not called off") })
	if got := excluded(); !slices.Equal(got, []string{"theirs"}) {
		t.Errorf("after the drains were called off, the labels are %q", got)
	}
}

func TestPodsThatTolerateTheCordonDoNotHoldADrainForEver(t *testing.T) {
	w := newWorld(t, openShift)
	group := w.fixedGroup("workers", 1)
	w.runs(group)
	labels := map[string]string{"tolerant": "true"}
	tolerant := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "tolerant"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{Name: "app", Image: "app",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("100m")}}}},
		}},
	}}
	w.put(tolerant)
	w.removeAtEnd(tolerant)
	w.setReplicas(tolerant, 2)
	// With no other Node, each evicted pod comes straight back.
	edit(w, group, func(g *v1alpha1.NodeGroup) { g.Spec.Size = new(int32(0)) })
	w.settles(group, 0)
}
