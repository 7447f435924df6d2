package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

const (
	// loadBalancerTime is how long a cloud may take to make one.
	loadBalancerTime = 5 * time.Minute
	// retryTime is three of the CCM's longest waits. It drops Events after many failures, perhaps the one of its success too.
	retryTime = 15 * time.Minute
)

// The reasons of the Events with which k8s.io/cloud-provider, and so every CCM, ends its work on a Service.
var (
	loadBalancerFailed = []string{"SyncLoadBalancerFailed", "UpdateLoadBalancerFailed", "DeleteLoadBalancerFailed"}
	loadBalancerDone   = []string{"EnsuredLoadBalancer", "UpdatedLoadBalancer", "DeletedLoadBalancer"}
)

// checkServices says why a Service has no load balancer, or one that the CCM cannot change or delete.
func (e *examination) checkServices(ctx context.Context, n *notes) {
	if e.plan.Platform == nil {
		return
	}
	var services []corev1.Service
	n.looked("the Services", cluster.ListInPages(ctx, e.client, func(page *corev1.ServiceList) {
		for _, service := range page.Items {
			// A Service with a load balancer class belongs to another controller.
			if service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil {
				services = append(services, service)
			}
		}
	}))
	if len(services) == 0 {
		return
	}
	outcomes := e.lastOutcomes(ctx, n)
	for _, service := range services {
		name := cluster.Describe(&service, client.ObjectKeyFromObject(&service))
		waiting := len(service.Status.LoadBalancer.Ingress) == 0
		last := outcomes[service.UID]
		unfinished := waiting || service.DeletionTimestamp != nil || e.now.Sub(last.LastTimestamp.Time) < retryTime
		switch {
		case slices.Contains(loadBalancerFailed, last.Reason) && unfinished:
			state := "has a load balancer that cannot be updated"
			if service.DeletionTimestamp != nil {
				state = "has a load balancer that cannot be deleted"
			} else if waiting {
				state = "gets no load balancer"
			}
			n.problem(cmp.Or(causeOfAccess(last.Message), "LoadBalancerFailed"), "%s %s: the CCM says: %s", name, state, last.Message)
		case waiting && e.now.Sub(service.CreationTimestamp.Time) >= loadBalancerTime:
			n.add(Warning, fault.New("LoadBalancerPending", "%s has no load balancer, and no CCM has reported an error about it", name))
		}
	}
}

// lastOutcomes returns, for each Service, the newest Event that says whether the CCM succeeded.
func (e *examination) lastOutcomes(ctx context.Context, n *notes) map[types.UID]corev1.Event {
	last := map[types.UID]corev1.Event{}
	n.looked("the Services' Events", cluster.ListInPages(ctx, e.client, func(page *corev1.EventList) {
		for _, event := range page.Items {
			known := last[event.InvolvedObject.UID]
			newer := known.Reason == "" || known.LastTimestamp.Before(&event.LastTimestamp)
			// Times are in whole seconds. In a tie the success is taken for the retry.
			tied := known.LastTimestamp.Equal(&event.LastTimestamp)
			if slices.Contains(loadBalancerFailed, event.Reason) && newer || slices.Contains(loadBalancerDone, event.Reason) && (newer || tied) {
				last[event.InvolvedObject.UID] = event
			}
		}
	}, client.MatchingFields{"involvedObject.kind": "Service"}))
	return last
}
