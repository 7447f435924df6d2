package story

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/config/clusteroperator/v1helpers"
	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// healthyOpenStack has the real CCM working on three masters.
func healthyOpenStack(t *testing.T, config string) *Story {
	s := begin(t, "openstack")
	s.Cloud.Objects[0].(*corev1.ConfigMap).Data["config"] = config
	must.Succeed(t, s.registerMasters(t.Context()))
	must.Succeed(t, s.Install(t.Context()))
	must.Succeed(t, s.Operator.Await(t.Context(), func() error { return s.Healthy(t.Context()) }))
	return s
}

func (s *Story) setConfig(t *testing.T, config string) {
	source := cloudConfig(nil)
	must.Succeed(t, localcluster.Edit(t.Context(), s.Cluster, source, func(c *corev1.ConfigMap) { c.Data["config"] = config }))
}

func (s *Story) has(t *testing.T, kind configv1.ClusterStatusConditionType, holds configv1.ConditionStatus, mention string) error {
	current, err := s.Status(t.Context())
	got := v1helpers.FindStatusCondition(current.Conditions, kind)
	if err == nil && (got == nil || got.Status != holds || !strings.Contains(got.Message, mention)) {
		return fmt.Errorf("want %s=%s with %q; got %+v", kind, holds, mention, got)
	}
	return err
}

func misspelt(config string) string {
	return strings.Replace(config, "[Global]\n", "[Global]\nregion = regoinOne\n", 1)
}

// With load balancers, the CCM looks at the catalogue once it leads, and exits.
func TestAMisspeltRegionIsDegradedWithinThreeMinutes(t *testing.T) {
	config := strings.Replace(openStackConfig, "enabled = false", "enabled = true", 1)
	s := healthyOpenStack(t, config)
	s.setConfig(t, misspelt(config))
	edited := time.Now()
	must.Succeed(t, process.Await(t.Context(), func() error {
		return s.has(t, configv1.OperatorDegraded, configv1.ConditionTrue, "region regoinOne")
	}))
	t.Logf("Degraded %.0f s after the edit", time.Since(edited).Seconds())
}

func TestAChangeOfConfigHandsOverWithoutWaitingForTheLease(t *testing.T) {
	s := healthyOpenStack(t, openStackConfig)
	s.setConfig(t, openStackConfig+"\n[Metadata]\nrequest-timeout = 30s\n")
	must.Succeed(t, process.Await(t.Context(), func() error { return s.has(t, configv1.OperatorProgressing, configv1.ConditionTrue, "") }))

	lastWorked, longestGap := time.Now(), time.Duration(0)
	must.Succeed(t, process.Await(t.Context(), func() error {
		leaders := slices.DeleteFunc(s.Runner.LiveLogs(), func(log string) bool { return !strings.Contains(log, "successfully acquired lease") })
		if len(leaders) > 1 {
			t.Error("two CCMs work at once")
		}
		if len(leaders) > 0 && strings.Contains(leaders[0], `Started "cloud-node-controller"`) {
			longestGap, lastWorked = max(longestGap, time.Since(lastWorked)), time.Now()
		}
		must.Succeed(t, s.has(t, configv1.OperatorAvailable, configv1.ConditionTrue, ""))
		return s.has(t, configv1.OperatorProgressing, configv1.ConditionFalse, "")
	}))
	t.Logf("the longest time without a working CCM was %.1f s", longestGap.Seconds())
	if longestGap == 0 || !strings.Contains(s.Operator.Log(), `"Released"`) {
		t.Error("no CCM has worked, or the Lease was left to expire")
	}

	t.Log("Without load balancers, a CCM with a misspelt region stays up and does nothing.")
	s.setConfig(t, misspelt(openStackConfig))
	edited := time.Now()
	must.Succeed(t, process.Await(t.Context(), func() error {
		return s.has(t, configv1.OperatorDegraded, configv1.ConditionTrue, "region regoinOne")
	}))
	t.Logf("Degraded %.0f s after the edit", time.Since(edited).Seconds())
}
