package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

var (
	groupMachines = prometheus.NewDesc(prefix+"group_machines", "Machines of a group, by state.", []string{"kind", "group", "state"}, nil)
	groupDegraded = prometheus.NewDesc(prefix+"group_degraded", "Whether a group's Degraded condition is true.", []string{"kind", "group"}, nil)
)

// groups reads the cache at each scrape, so that a deleted group leaves no series behind.
type groups struct{ cache client.Reader }

// ExportGroups exports the groups' sizes until stop is called.
func ExportGroups(cache client.Reader) (stop func(), err error) {
	collector := &groups{cache}
	return func() { metrics.Registry.Unregister(collector) }, metrics.Registry.Register(collector)
}

func (*groups) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- groupMachines
	descriptions <- groupDegraded
}

func (g *groups) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	export := func(kind, name string, conditions []metav1.Condition, byState map[string]int32) {
		degraded := number(meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded))
		samples <- prometheus.MustNewConstMetric(groupDegraded, prometheus.GaugeValue, degraded, kind, name)
		for state, count := range byState {
			samples <- prometheus.MustNewConstMetric(groupMachines, prometheus.GaugeValue, float64(count), kind, name, state)
		}
	}

	// A cache that has not started gives no series, as on a standby.
	var nodeGroups v1alpha1.NodeGroupList
	_ = g.cache.List(ctx, &nodeGroups, client.UnsafeDisableDeepCopy)
	for _, group := range nodeGroups.Items {
		export("NodeGroup", group.Name, group.Status.Conditions, map[string]int32{
			"min": group.Spec.MinSize, "max": ptr.Deref(group.Spec.MaxSize, 0), "desired": group.Status.DesiredCapacity,
			"up_to_date": group.Status.UpToDateInstances, "ready": group.Status.ReadyNodes,
		})
	}
	var statefulGroups v1alpha1.StatefulNodeGroupList
	_ = g.cache.List(ctx, &statefulGroups, client.UnsafeDisableDeepCopy)
	for _, group := range statefulGroups.Items {
		export("StatefulNodeGroup", group.Name, group.Status.Conditions, map[string]int32{
			"desired": int32(len(group.Spec.Members)), "up_to_date": group.Status.UpToDateMembers, "ready": group.Status.HealthyMembers,
		})
	}
}
