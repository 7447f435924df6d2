package status

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// exitOnSIGTERM is the code of a container that was told to stop.
const exitOnSIGTERM = 143

// Restarts tells a crash loop from a crash after a reboot. A pod cannot: it shows only its container's last end,
// and counts the restarts of its whole life.
type Restarts map[containerKey]lastEnd

type containerKey struct {
	pod  types.UID
	name string
}

type lastEnd struct {
	at time.Time
	// shortRuns counts the runs in a row, up to this one, that did not last. failed is true if this one ended in an error.
	shortRuns       int
	failed, looping bool
}

// With returns what is known after a look at the pods. It forgets those that are gone.
func (r Restarts) With(pods []corev1.Pod) Restarts {
	next := Restarts{}
	for _, pod := range pods {
		for _, container := range pod.Status.ContainerStatuses {
			key := containerKey{pod.UID, container.Name}
			next[key] = r[key].then(container.LastTerminationState.Terminated)
		}
	}
	return next
}

func (e lastEnd) then(ended *corev1.ContainerStateTerminated) lastEnd {
	if ended == nil || !ended.FinishedAt.After(e.at) {
		return e
	}
	next := lastEnd{at: ended.FinishedAt.Time}
	if lostToReboot(ended) || runTime(ended) >= recentCrash {
		return next
	}
	next.shortRuns, next.failed = e.shortRuns+1, isFailure(ended)
	next.looping = e.failed && next.failed || next.shortRuns > 2
	return next
}

func (r Restarts) looping(pod *corev1.Pod, container string) bool {
	return r[containerKey{pod.UID, container}].looping
}

// lostToReboot reports whether the kubelet found the container gone, and so does not know why it ended.
func lostToReboot(ended *corev1.ContainerStateTerminated) bool {
	return strings.HasSuffix(ended.Reason, "Unknown")
}

func isFailure(ended *corev1.ContainerStateTerminated) bool {
	return ended.ExitCode != 0 && ended.ExitCode != exitOnSIGTERM && !lostToReboot(ended)
}

func runTime(ended *corev1.ContainerStateTerminated) time.Duration {
	return ended.FinishedAt.Sub(ended.StartedAt.Time)
}
