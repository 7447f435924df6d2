// Package drain empties a Node through the Eviction API, which respects disruption budgets.
// It never waits and keeps no state, so call it again until the Node is empty.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// Annotation marks a Node whose drain has begun. Its value says whether the cordon is ours to lift.
	Annotation                    = "clustercloud.io/draining"
	cordonedByUs, cordonedByOther = "cordoned", "already-cordoned"

	// ReasonBlocked is the reason of a wait for a pod whose eviction is refused.
	ReasonBlocked = "DrainBlocked"
	reasonWaiting = "Draining"

	// abandonAfter is how long past its grace period a pod is waited for when no kubelet answers.
	abandonAfter = time.Minute
	// evictionTimeout cuts short client-go's own retries, which would hold up all other groups for minutes while
	// a budget's status is out of date.
	evictionTimeout = 5 * time.Second
)

// Drainer drains Nodes.
type Drainer struct {
	Client client.Client
	// Live must not be a cache: a machine is terminated on what it says.
	Live client.Reader
	Gate provider.Gate
}

// Drain takes the next step, and returns what it waits for, or nil once the Node is empty or gone.
func (d Drainer) Drain(ctx context.Context, name string, now time.Time) (wait *fault.Fault, err error) {
	node := &corev1.Node{}
	if err := d.Live.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if !node.Spec.Unschedulable || node.Annotations[Annotation] == "" {
		// Never empty in the same step: the scheduler may be binding a pod right now.
		return fault.New(reasonWaiting, "draining Node %s", name), d.cordon(ctx, node)
	}
	var pods corev1.PodList
	if err := d.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": name}); err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", name, err)
	}
	remaining := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !mustLeave(&pod, node, now) })
	for i := range remaining {
		if remaining[i].DeletionTimestamp != nil {
			continue
		}
		refusal, err := d.evict(ctx, &remaining[i])
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			break
		} else if err != nil {
			return nil, err
		}
		wait = cmp.Or(wait, refusal)
	}
	if wait == nil && len(remaining) > 0 {
		wait = fault.New(reasonWaiting, "draining Node %s: waiting for pod %s/%s to end", name, remaining[0].Namespace, remaining[0].Name)
	}
	return wait, nil
}

func mustLeave(pod *corev1.Pod, node *corev1.Node, now time.Time) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	kubeletGone := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
	abandoned := kubeletGone && pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > abandonAfter
	return !static && !ended && !abandoned && (owner == nil || owner.Kind != "DaemonSet")
}

func (d Drainer) evict(ctx context.Context, pod *corev1.Pod) (refusal *fault.Fault, err error) {
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	// By UID, or a StatefulSet's new pod of the same name could be evicted from another Node.
	eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}}
	err = d.Client.SubResource("eviction").Create(ctx, pod, eviction)
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil, nil
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return nil, fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	why := status.Status().Message
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		why = cause.Message
	}
	return fault.New(ReasonBlocked, "pod %s/%s cannot leave Node %s: %s", pod.Namespace, pod.Name, pod.Spec.NodeName, strings.TrimSuffix(why, ".")), nil
}

func (d Drainer) cordon(ctx context.Context, node *corev1.Node) error {
	changed := node.DeepCopy()
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, Annotation, cordonedByUs)
	if node.Spec.Unschedulable {
		changed.Annotations[Annotation] = cordonedByOther
	}
	changed.Spec.Unschedulable = true
	return d.Gate("cordon Node "+node.Name, func() error { return d.Client.Patch(ctx, changed, client.MergeFrom(node)) })
}

// Cancel gives a Node back to the scheduler if its drain had begun, unless someone else had cordoned it.
func (d Drainer) Cancel(ctx context.Context, node *corev1.Node) error {
	if node.Annotations[Annotation] == "" {
		return nil
	}
	// A computed patch would null the whole map, and with it the annotations that a cache has left out.
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:null}},"spec":{"unschedulable":%t}}`,
		node.ResourceVersion, Annotation, node.Spec.Unschedulable && node.Annotations[Annotation] != cordonedByUs)
	return d.Gate("stop draining Node "+node.Name, func() error {
		return client.IgnoreNotFound(d.Client.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
	})
}
