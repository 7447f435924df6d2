package doctor

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

// oneService is a cluster with one Service, and its Events.
type oneService struct {
	client.Reader
	service corev1.Service
	events  []corev1.Event
}

func (o oneService) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *corev1.ServiceList:
		list.Items = []corev1.Service{o.service}
	case *corev1.EventList:
		list.Items = o.events
	}
	return nil
}

func TestWhatIsSaidOfAService(t *testing.T) {
	now := time.Now()
	event := func(reason string, minutesAgo int, message string) corev1.Event {
		return corev1.Event{Reason: reason, Message: message, LastTimestamp: metav1.NewTime(now.Add(-time.Duration(minutesAgo) * time.Minute))}
	}
	failed := event("SyncLoadBalancerFailed", 5, "instance not found")
	served := func(s *corev1.Service) {
		s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}
	}
	for name, test := range map[string]struct {
		change func(*corev1.Service)
		events []corev1.Event
		want   string
	}{
		"it keeps failing": {events: []corev1.Event{failed, event("EnsuringLoadBalancer", 1, "")},
			want: "LoadBalancerFailed gets no load balancer"},
		"on its credentials": {events: []corev1.Event{event("SyncLoadBalancerFailed", 1, "AccessDenied")}, want: "CredentialsRefused gets no"},
		"it failed at first": {change: served, events: []corev1.Event{event("EnsuredLoadBalancer", 1, ""), failed}},
		"it fails since": {change: served, events: []corev1.Event{failed, event("EnsuredLoadBalancer", 9, "")},
			want: "LoadBalancerFailed cannot be updated"},
		"it failed long ago": {change: served, events: []corev1.Event{event("SyncLoadBalancerFailed", 40, "")}},
		"nobody tries":       {want: "LoadBalancerPending no CCM has reported"},
		"it is new":          {change: func(s *corev1.Service) { s.CreationTimestamp = metav1.NewTime(now) }},
		"it is another's":    {change: func(s *corev1.Service) { s.Spec.LoadBalancerClass = new("metallb") }, events: []corev1.Event{failed}},
		"a namesake failed":  {change: func(s *corev1.Service) { served(s); s.UID = "new" }, events: []corev1.Event{failed}},
		"it cannot go": {change: func(s *corev1.Service) { s.DeletionTimestamp = new(metav1.Now()) }, events: []corev1.Event{failed},
			want: "LoadBalancerFailed cannot be deleted"},
	} {
		service := corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
		if test.change != nil {
			test.change(&service)
		}
		e := &examination{client: oneService{service: service, events: test.events}, now: now, plan: &render.Plan{Platform: &cloud.Platform{}}}
		n := &notes{check: checkServices}
		e.checkServices(t.Context(), n)
		id, evidence, _ := strings.Cut(test.want, " ")
		if (len(n.findings) == 0) != (id == "") ||
			id != "" && (n.findings[0].ID != id || !strings.Contains(n.findings[0].Evidence[0], evidence)) {
			t.Errorf("%s: got %+v", name, n.findings)
		}
	}
}
