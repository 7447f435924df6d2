package openstack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/openstacksim"
)

func (w *world) checkSpread(ready []corev1.Node) {
	w.Helper()
	var zones []string
	for _, n := range ready {
		zones = append(zones, n.Labels[corev1.LabelTopologyZone])
	}
	slices.Sort(zones)
	w.check(slices.Equal(zones, slices.Sorted(slices.Values(cloud.Zones))), "the Nodes are in %v", zones)
}

func TestAGroupOfThreeFromItsFirstServerToItsLast(t *testing.T) {
	w, g := newWorld(t), fixed("life", 3)
	g.Spec.Labels = map[string]v1alpha1.LabelValue{"team": "batch"}
	g.Spec.Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	var ready []corev1.Node
	step := func(name string, launches int, run func()) {
		before, began := len(w.launched()), time.Now()
		run()
		w.check(launches < 0 || len(w.launched())-before == launches, "%s: %d servers were launched", name, len(w.launched())-before)
		t.Logf("%s, in %.0f s", name, time.Since(began).Seconds())
	}

	step("it comes up in three zones", 3, func() {
		w.create(g)
		ready = w.settles(g, 3)
		w.checkSpread(ready)
		n := ready[0]
		w.check(n.Labels["team"] == "batch" && node.HasTaint(&n, "dedicated") &&
			n.Labels[corev1.LabelInstanceTypeStable] == cloud.Flavor, "got %+v", n)
		w.workload(g, 3, nil)
	})
	step("it rolls", 3, func() {
		proposed := fixed(g.Name, 3)
		proposed.Spec.OpenStack.ConfigDrive = true
		w.run("plan -f groups.yaml", "replace 3 of 3 machines in 3 waves", proposed)
		w.edit(g, func(s *spec) { s.OpenStack.ConfigDrive = true })
		ready = w.settles(g, 3, ready...)
		w.checkSpread(ready)
	})
	step("it loses a server, and its ledger", 1, func() {
		must.Succeed(t, errors.Join(kube.Delete(t.Context(), secret("node-group.life", "", "")),
			cloud.DeleteServer(t.Context(), serverOf(ready[0]))))
		ready = w.settles(g, 3, ready[0])
		w.checkSpread(ready)
	})
	step("a Node is retired, and one is repaired", 2, func() {
		must.Succeed(t, localcluster.Edit(t.Context(), site.Cluster, &ready[0], func(n *corev1.Node) {
			n.Annotations[v1alpha1.RetireAnnotation] = v1alpha1.RetireReplace
		}))
		down := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": %q}]}}`,
			time.Now().Add(-time.Hour).Format(time.RFC3339))
		must.Succeed(t, kube.Status().Patch(t.Context(), &ready[1], client.RawPatch(types.StrategicMergePatchType, down)))
		ready = w.settles(g, 3, ready[:2]...)
	})
	step("it meets a quota", -1, func() {
		undo, err := cloud.SetQuota(t.Context(), "instances", len(must.Get(cloud.Servers(t.Context(), ""))))
		if errors.Is(err, openstacksim.ErrNoAdmin) {
			t.Log("left out:", err)
			return
		}
		must.Succeed(t, err)
		defer func() { must.Succeed(t, undo()) }()
		w.edit(g, func(s *spec) { s.Size = new(int32(4)) })
		w.becomes(g, "Degraded", "QuotaExceeded", "Quota exceeded for instances")
		must.Succeed(t, undo())
		w.settles(g, 4)
		w.edit(g, func(s *spec) { s.Size = new(int32(3)) })
		ready = w.settles(g, 3)
	})
	step("it meets a flavor that fits no host, and keeps its Nodes", -1, func() {
		w.edit(g, func(s *spec) { s.OpenStack.Flavor = cloud.UnfitFlavor })
		w.becomes(g, "Degraded", "LaunchFailed", "No valid host")
		w.run("doctor", "No valid host")
		w.edit(g, func(s *spec) { s.OpenStack.Flavor = cloud.Flavor })
		after := w.settles(g, 3)
		w.check(slices.EqualFunc(ready, after, func(a, b corev1.Node) bool { return a.UID == b.UID }), "a Node was replaced")
	})
	got := scrape(t)
	for _, series := range []string{`openstack_calls_total{action="compute:CreateServer",result="Success"}`,
		`group_machines{group="life",kind="NodeGroup",state="ready"} 3`} {
		w.check(strings.Contains(got, series), "the metrics lack %s", series)
	}
	step("it is deleted", 0, w.deleteGroups)
}

func scrape(t *testing.T) string {
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+metricsAddress+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+site.Cluster.Config.BearerToken)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
	must.Succeed(t, err)
	defer response.Body.Close()
	return string(must.Get(io.ReadAll(response.Body)))
}

func TestTheOperatorAdoptsWhatProvisionMadeAndIsKilledAfterEachKindOfCall(t *testing.T) {
	w, g := newWorld(t), fixed("killed", 1)
	key := must.Get(cloud.AddKeyPair(t.Context(), "killed"))
	defer func() { must.Succeed(t, key.Undo()) }()
	userData := secret("script", "userData", "#!/bin/sh\necho FAKE-secret")
	g.Spec.UserData = &v1alpha1.UserDataSource{SecretName: userData.Name}
	g.Spec.OpenStack.KeyPair, g.Spec.OpenStack.SecurityGroups = key.ID, []string{"default"}
	g.Spec.OpenStack.RootVolume = &v1alpha1.OpenStackRootVolume{SizeGiB: 20, Type: must.Get(cloud.List(t.Context(), "volume_types"))[0].ID}
	credentials := secret(cluster.FleetCredentials, "clouds.yaml", openstacksim.CloudsYAML(cloud.Entry))
	credentials.Data["cacert"] = []byte(cloud.CA)
	provision := func(g *group, flags, text string) {
		w.run("provision -f groups.yaml "+flags, text, site.Cloud.Infrastructure, credentials, userData, g)
	}
	passing := g.DeepCopy()
	passing.Name, passing.Spec.OpenStack.Metadata = "passing", map[string]v1alpha1.OpenStackMetadataValue{neverJoins: "true"}
	provision(passing, "--dry-run", "would create server")
	provision(passing, "", "done")
	provision(passing, "--delete", "delete server")
	provision(g, "", "done")
	provision(g, "", "nothing to change")

	var mutex sync.Mutex
	killedAfter := map[string]bool{}
	defer cloud.Intercept(func(call *openstacksim.Call, serve func() openstacksim.Reply) openstacksim.Reply {
		reply := serve()
		mutex.Lock()
		defer mutex.Unlock()
		// A read leaves nothing behind, so the quick run against the simulator spares the restarts.
		if killedAfter[call.Kind()] || call.Method == http.MethodGet && cloud.Sim != nil {
			return reply
		}
		killedAfter[call.Kind()] = true
		crash()
		return openstacksim.Reply{}
	})()
	w.create(userData)
	must.Succeed(t, kube.Create(t.Context(), g))
	ready := w.settles(g, 1)
	w.check(len(w.launched()) == 2, "the server was not adopted")
	w.edit(g, func(s *spec) { s.Size, s.OpenStack.ServerGroupPolicy = new(int32(2)), "soft-anti-affinity" })
	w.settles(g, 2, ready...)
	w.deleteGroups()

	mutex.Lock()
	defer mutex.Unlock()
	t.Logf("killed after %q", slices.Sorted(maps.Keys(killedAfter)))
	for _, kind := range []string{"POST auth/tokens", "POST servers", "POST servers/*/metadata", "DELETE servers/*",
		"POST os-server-groups", "DELETE os-server-groups/*"} {
		w.check(killedAfter[kind], "it was not killed after %s", kind)
	}
	w.check(len(w.launched()) == 4, "%d servers were launched, where 4 would do", len(w.launched()))
}

// A server that took the name of a deleted one could find that one's Node, and never join.
func TestAfterALostLedgerNoNameIsUsedAgain(t *testing.T) {
	w, g := newWorld(t), fixed("names", 1)
	w.create(g)
	first := w.settles(g, 1)[0]
	must.Succeed(t, cloud.DeleteServer(t.Context(), serverOf(first)))
	second := w.settles(g, 1, first)[0]

	// An operator that runs would write the ledger again from memory.
	site.Operator.Kill()
	must.Succeed(t, errors.Join(kube.Delete(t.Context(), secret("node-group.names", "", "")), site.StartOperator(context.Background())))
	must.Succeed(t, cloud.DeleteServer(t.Context(), serverOf(second)))
	third := w.settles(g, 1, second)[0]
	w.check(third.Name != first.Name && third.Name != second.Name, "the name %s was used again", third.Name)
}
