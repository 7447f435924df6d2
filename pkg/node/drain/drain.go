// Package drain empties a Node through the Eviction API, which respects disruption budgets.
// It never waits and keeps its state on the Node, so call it again until the Node is empty.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// Annotation marks a Node whose drain has begun. Its value says whether the cordon is ours to lift.
	Annotation                    = "clustercloud.io/draining"
	cordonedByUs, cordonedByOther = "cordoned", "already-cordoned"
	// sinceAnnotation is when the drain began.
	sinceAnnotation = "clustercloud.io/draining-since"
	// excludedByUs is our value of the label that keeps a Node out of the CCM's load balancers. Any value but false does that.
	excludedByUs = "clustercloud.io"

	// ReasonDraining is for a drain that waits for pods to end.
	ReasonDraining = "Draining"
)

// Drainer drains Nodes.
type Drainer struct {
	Client client.Writer
	// Live must not be a cache: a machine is terminated on what it says.
	Live  client.Reader
	Evict Evictor
	Gate  provider.Gate
}

// Progress is how far a drain has come.
type Progress struct {
	// Wait is nil once the Node is empty or gone.
	Wait *fault.Fault
	// Since is when the drain began, or when the pod that it waits for should have ended.
	Since time.Time
	// Evicted is true if this step evicted a pod.
	Evicted bool
}

// Begun tells whether the Node is being drained.
func Begun(node *corev1.Node) bool { return node.Annotations[Annotation] != "" }

// CordonedByOther tells whether the Node has a cordon that is not ours to lift.
func CordonedByOther(node *corev1.Node) bool {
	return node.Spec.Unschedulable && node.Annotations[Annotation] != cordonedByUs
}

// began is zero for a drain that has not.
func began(node *corev1.Node) time.Time {
	since, _ := time.Parse(time.RFC3339, node.Annotations[sinceAnnotation])
	return since
}

// Drain takes the next step.
func (d Drainer) Drain(ctx context.Context, name string, settings v1alpha1.DrainSettings, now time.Time) (Progress, error) {
	draining := Progress{Wait: fault.New(ReasonDraining, "draining Node %s", name), Since: now}
	node := &corev1.Node{}
	if err := d.Live.Get(ctx, client.ObjectKey{Name: name}, node); apierrors.IsNotFound(err) {
		return Progress{}, nil
	} else if err != nil {
		return draining, fmt.Errorf("reading Node %s: %w", name, err)
	}
	justCordoned := !node.Spec.Unschedulable || !Begun(node) || began(node).IsZero()
	if justCordoned {
		if err := d.cordon(ctx, node, now); err != nil {
			return draining, err
		}
	}
	pods, err := podsToLeave(ctx, d.Live, node, settings, now)
	// Not while it has pods: with externalTrafficPolicy Local, a Node whose drain is blocked may be all that serves.
	if _, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]; err == nil && len(pods) == 0 && !labelled {
		return draining, d.excludeFromBalancers(ctx, node)
	}
	// Never empty in the step that cordons: the scheduler may be binding a pod right now.
	if err != nil || len(pods) == 0 && justCordoned {
		return draining, err
	}
	return d.evictAll(ctx, node, pods, settings)
}

func (d Drainer) evictAll(ctx context.Context, node *corev1.Node, pods []corev1.Pod, settings v1alpha1.DrainSettings) (Progress, error) {
	progress := Progress{Since: began(node)}
	var blocked *fault.Fault
	var lastEnd time.Time
	for i := range pods {
		pod := &pods[i]
		progress.Wait = cmp.Or(progress.Wait, fault.New(ReasonDraining, "draining Node %s: waiting for pod %s/%s to end",
			node.Name, pod.Namespace, pod.Name))
		if pod.DeletionTimestamp != nil {
			if pod.DeletionTimestamp.After(lastEnd) {
				lastEnd = pod.DeletionTimestamp.Time
			}
			continue
		}
		if refusal := protection(pod, settings); refusal != nil {
			blocked = cmp.Or(blocked, refusal)
			continue
		}
		refusal, err := d.evict(ctx, pod)
		if err != nil {
			return progress, err
		}
		blocked, progress.Evicted = cmp.Or(blocked, refusal), progress.Evicted || refusal == nil
	}
	if blocked == nil && lastEnd.After(progress.Since) {
		progress.Since = lastEnd
	}
	progress.Wait = cmp.Or(blocked, progress.Wait)
	return progress, nil
}

func (d Drainer) cordon(ctx context.Context, node *corev1.Node, now time.Time) error {
	before, by := node.DeepCopy(), cordonedByUs
	if node.Spec.Unschedulable {
		by = cmp.Or(node.Annotations[Annotation], cordonedByOther)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, Annotation, by)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, sinceAnnotation, now.UTC().Format(time.RFC3339))
	node.Spec.Unschedulable = true
	return d.Gate("cordon Node "+node.Name, func() error {
		return group.AsStale(d.Client.Patch(ctx, node.DeepCopy(), client.MergeFrom(before)))
	})
}

// excludeFromBalancers acts before the machine ends. The CCM would otherwise keep it as a target until its Node is deleted,
// and on AWS would fail to add other targets meanwhile.
func (d Drainer) excludeFromBalancers(ctx context.Context, node *corev1.Node) error {
	before := node.DeepCopy()
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, excludedByUs)
	return d.Gate("take Node "+node.Name+" out of the load balancers", func() error {
		return group.AsStale(d.Client.Patch(ctx, node.DeepCopy(), client.MergeFrom(before)))
	})
}

// Cancel gives a Node back to the scheduler and the load balancers if its drain had begun. Someone else's cordon or label stays.
func (d Drainer) Cancel(ctx context.Context, node *corev1.Node) error {
	if !Begun(node) {
		return nil
	}
	labels := "{}"
	if node.Labels[corev1.LabelNodeExcludeBalancers] == excludedByUs {
		labels = fmt.Sprintf("{%q:null}", corev1.LabelNodeExcludeBalancers)
	}
	// A computed patch would null the whole map, and with it the annotations that a cache has left out.
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"labels":%s,"annotations":{%q:null,%q:null}},"spec":{"unschedulable":%t}}`,
		node.ResourceVersion, labels, Annotation, sinceAnnotation, CordonedByOther(node))
	return d.Gate("stop draining Node "+node.Name, func() error {
		return group.AsStale(d.Client.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
	})
}
