package drain

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Held names the pods that a disruption budget or their protection keeps on the Node. Unlike Drain, it only reads.
func Held(ctx context.Context, reader client.Reader, node *corev1.Node, settings v1alpha1.DrainSettings, now time.Time) ([]*fault.Fault, error) {
	pods, err := podsToLeave(ctx, reader, node, settings, now)
	if err != nil {
		return nil, err
	}
	var held []*fault.Fault
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if refusal := protection(&pod, settings); refusal != nil {
			held = append(held, refusal)
		}
		var budgets policyv1.PodDisruptionBudgetList
		if err := reader.List(ctx, &budgets, client.InNamespace(pod.Namespace)); err != nil {
			return nil, err
		}
		for _, budget := range budgets.Items {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err == nil && selector.Matches(labels.Set(pod.Labels)) && budget.Status.DisruptionsAllowed == 0 {
				held = append(held, cannotLeave(&pod, fmt.Sprintf("PodDisruptionBudget %s needs %d healthy pods and has %d",
					budget.Name, budget.Status.DesiredHealthy, budget.Status.CurrentHealthy)))
			}
		}
	}
	return held, nil
}
