package status

import (
	"cmp"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/config/clusteroperator/v1helpers"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

func TestWhetherACCMWorks(t *testing.T) {
	const second, minute = time.Second, time.Minute
	type crash struct {
		ago, ran time.Duration
		restarts int32
		repeated bool
		reason   string
	}
	for name, test := range map[string]struct {
		tenure, silent      time.Duration
		released, rolling   bool
		crash               *crash
		idle                *fault.Fault
		arg                 string
		problems            string
		works, mayPublishIt bool
	}{
		"a steady leader":             {tenure: time.Hour, works: true, mayPublishIt: true},
		"a new leader":                {tenure: 5 * second, works: true},
		"a leader that may have gone": {tenure: time.Hour, silent: 35 * second, works: true},
		"a Lease that nobody renews":  {tenure: time.Hour, silent: minute, problems: "NoLeader"},
		"a released Lease":            {tenure: time.Hour, released: true, problems: "NoLeader"},
		"a leader that does nothing":  {tenure: time.Hour, idle: fault.New(ReasonLeaderIdle, ""), problems: "LeaderIdle"},
		"a Lease of another name":     {released: true, arg: "--leader_elect_resource_name=mine", works: true, mayPublishIt: true},
		"the usual Lease, spelt out":  {released: true, arg: "--leader-elect-resource-name=cloud-controller-manager", problems: "NoLeader"},

		"a leader died, and is a standby": {tenure: second, crash: &crash{ago: minute}, problems: "PodCrashing NoLeader"},
		"and the next has lasted":         {tenure: 40 * second, crash: &crash{ago: minute}, works: true, mayPublishIt: true},
		"but is an old pod": {tenure: 40 * second, crash: &crash{ago: minute}, rolling: true,
			problems: "PodCrashing", works: true},
		"the Lease is the dead leader's": {tenure: time.Hour, silent: 41 * second, crash: &crash{ago: 40 * second},
			problems: "PodCrashing", works: true},
		"leaders die after two minutes": {tenure: 100 * second, crash: &crash{ago: 100 * second, ran: 2 * minute, restarts: 4, repeated: true},
			problems: "PodCrashing", works: true},
		"until one has lasted five": {tenure: 5 * minute, crash: &crash{ago: 5 * minute, ran: 2 * minute, restarts: 4, repeated: true},
			works: true, mayPublishIt: true},
		"one crash in a long life": {tenure: 100 * second, crash: &crash{ago: 100 * second, ran: 2 * minute, restarts: 4},
			works: true, mayPublishIt: true},
		"a new leader after an exit with 0": {tenure: second, crash: &crash{ago: minute, reason: "Completed"}, works: true},
		"a new leader after a reboot":       {tenure: second, crash: &crash{ago: minute, reason: "Unknown"}, works: true},
		"a new leader, long after one":      {tenure: second, crash: &crash{ago: time.Hour}, works: true},
	} {
		deployment := &appsv1.Deployment{
			Spec:   appsv1.DeploymentSpec{Replicas: new(int32(2)), MinReadySeconds: 35},
			Status: appsv1.DeploymentStatus{Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 2},
		}
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Args: []string{"--leader-elect=true", test.arg}}}
		if test.rolling {
			deployment.Status.UpdatedReplicas = 1
		}
		around := Surroundings{Now: noon}
		var restarts Restarts
		see := func(c *crash, ago time.Duration) {
			at := metav1.NewTime(noon.Add(-ago))
			ended := &corev1.ContainerStateTerminated{Reason: cmp.Or(c.reason, "Error"), StartedAt: metav1.NewTime(at.Add(-c.ran)), FinishedAt: at}
			if c.reason != "Completed" {
				ended.ExitCode = 1
			}
			around.Pods = []corev1.Pod{{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
				Ready: true, RestartCount: max(c.restarts, 1), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
				LastTerminationState: corev1.ContainerState{Terminated: ended},
			}}}}}
			restarts = restarts.With(around.Pods).With(around.Pods) // Many passes see the same end.
		}
		if c := test.crash; c != nil {
			if c.repeated {
				see(c, c.ago+c.ran)
			}
			see(c, c.ago)
		}
		renewed := noon.Add(-test.silent)
		leader := Leader{Renewed: renewed, Idle: test.idle, Restarts: restarts, Lease: coordinationv1.LeaseSpec{
			LeaseDurationSeconds: new(int32(137)),
			AcquireTime:          new(metav1.NewMicroTime(renewed.Add(-test.tenure))), RenewTime: new(metav1.NewMicroTime(renewed))}}
		if !test.released {
			leader.Lease.HolderIdentity = new("a_1")
		}

		got := ObserveCCM(deployment, around, leader)
		var reasons []string
		for _, problem := range got.Problems {
			reasons = append(reasons, problem.Reason)
		}
		if strings.Join(reasons, " ") != test.problems || (got.Leaderless == nil) != test.works || got.Complete != test.mayPublishIt {
			t.Errorf("%s: got %v and %+v", name, reasons, got)
		}
	}
}

func TestAnIdleLeaderIsQuotedWithoutItsSecrets(t *testing.T) {
	const log = `E0101 10:00:00.1 1 instances.go:62] no compute v2 endpoint for region nowhere as hunter2
W0101 10:00:00.2 1 core.go:53] failed to start cloud node controller: cloud provider does not support instances
E0101 10:00:00.3 1 core.go:95] Failed to start service controller
`
	around := Surroundings{Secrets: fault.Secrets{"hunter2"}}
	got := around.IdleIn(&corev1.Pod{}, log)
	if !strings.Contains(got.Message, "region nowhere") || strings.Contains(got.Message, "hunter2") {
		t.Errorf("got %q", got.Message)
	}
	if got := around.IdleIn(&corev1.Pod{}, "E0101 10:00:00.3 1 core.go:95] Failed to start service controller\n"); got != nil {
		t.Errorf("a CCM without load balancers is idle: %v", got)
	}
}

func TestARolloutThatLeavesNoCCMWorkingIsDegradedSooner(t *testing.T) {
	for available, want := range map[int32]time.Duration{0: 90 * time.Second, 1: 2 * time.Minute} {
		observation := Observation{Workloads: []Workload{{Essential: true, Available: available,
			Problems: []*fault.Fault{fault.New("PodCrashing", "")}}}}
		rolling := configv1.ClusterOperatorStatus{Conditions: []Condition{NewCondition(configv1.OperatorProgressing, true, "RollingOut", "")}}
		first, next := Derive(rolling, observation, noon)
		then, _ := Derive(first, observation, next)
		if next.Sub(noon) != want || !v1helpers.IsStatusConditionTrue(then.Conditions, configv1.OperatorDegraded) {
			t.Errorf("with %d working, after %v: %+v", available, next.Sub(noon), then.Conditions)
		}
	}
}
