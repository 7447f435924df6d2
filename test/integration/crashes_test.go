package integration

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyRepeatedCrashesAreDegraded(t *testing.T) {
	type end struct {
		code   int32
		reason string
		ran    time.Duration
	}
	const run = 160 * time.Second
	crash, clean := end{1, "Error", run}, end{0, "Completed", run}
	for name, test := range map[string]struct {
		ends []end
		loop bool
	}{
		"a power cut and a crash":    {ends: []end{{255, "Unknown", run}, crash}},
		"a shutdown and a crash":     {ends: []end{{2, "Error", time.Hour}, crash}},
		"a clean exit and a crash":   {ends: []end{clean, crash}},
		"two crashes":                {ends: []end{crash, crash}, loop: true},
		"clean exits that never end": {ends: []end{clean, clean, clean}, loop: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := healthyAWS(t)
			w.addPod(awsCCM, "ccm", corev1.PodStatus{})
			for i, end := range test.ends {
				editStatus(w, &corev1.Pod{ObjectMeta: operand("ccm")}, func(pod *corev1.Pod) {
					pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "ccm", Ready: true, RestartCount: int32(i) + 1,
						State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: w.ago(0)}},
						LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
							ExitCode: end.code, Reason: end.reason, StartedAt: w.ago(end.ran), FinishedAt: w.ago(0)}},
					}}
				})
				w.settle()
				w.leadFor(fmt.Sprint("master-0_", i), 0, run)
			}
			if test.loop {
				w.is(degraded, true, "PodCrashing")
			} else {
				w.is(degraded, false, "AsExpected")
			}
		})
	}
}
