package nodegroups

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// BenchmarkQuietPass watches the real binary keep groups of one Node each.
func BenchmarkQuietPass(b *testing.B) {
	name := func(i int) string { return fmt.Sprintf("group-%03d", i) }
	for _, groups := range []int{10, 100} {
		b.Run(fmt.Sprint(groups, "-groups"), func(b *testing.B) {
			w := newWorld(b, openShift)
			for i := range groups {
				w.put(w.NodeGroup(name(i), 1, 3))
			}
			operator := w.spawn(operatorKubeconfig())
			w.stop = operator.Kill
			// Each wait is for one more step, so that a slow machine does not run out of time.
			for _, reason := range []string{"", "AsExpected"} {
				for i := range groups {
					group := w.NodeGroup(name(i), 1, 3)
					w.eventually(func() error {
						err := local.Client.Get(b.Context(), client.ObjectKeyFromObject(group), group)
						ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady)
						return expect(ready != nil && (reason == "" || ready.Reason == reason), "%s is %+v (%v)", group.Name, ready, err)
					})
				}
			}
			w.passes(1)

			first := len(sim.Calls())
			for b.Loop() {
				w.passes(0)
			}
			calls := sim.Calls()[first:]
			count := func(match func(awssim.Call) bool) float64 {
				return float64(len(slices.DeleteFunc(slices.Clone(calls), func(c awssim.Call) bool { return !match(c) })))
			}
			passes, changes := count(func(c awssim.Call) bool { return c.Action == "DescribeLaunchTemplates" }), count(awssim.Call.Mutating)
			peak := must.Get(operator.Memory()).Peak
			reads := float64(len(calls)) / passes
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(reads, "reads/pass")
			b.ReportMetric(changes, "changes")
			b.ReportMetric(peak, "peak-MiB")
			if changes > 0 || reads > 10 || peak >= 100 {
				b.Errorf("%v changes, %v reads a pass, %v MiB", changes, reads, peak)
			}
		})
	}
}
