package clusteroperator

import (
	"context"
	"maps"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// rememberFor outlasts the Lease, after which nothing is left to release.
const rememberFor = 10 * time.Minute

var ccmLease = client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.CCMLease}

// releaser clears the Lease of a CCM that has ended. No CCM does so itself, and the next would wait 137 s for it to expire.
// It is a controller of its own, so that a slow pass of the main one does not hold it up.
type releaser struct {
	*Reconciler

	mutex sync.Mutex
	// pods includes those that were deleted, as they were last seen: one may be gone within a moment of its container's end.
	pods map[types.UID]seenPod
}

type seenPod struct {
	*corev1.Pod
	deleted time.Time
}

func (r *Reconciler) addReleaser(mgr manager.Manager) error {
	l := &releaser{Reconciler: r, pods: map[types.UID]seenPod{}}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	see := func(pod client.Object, deleted time.Time, q queue) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.pods[pod.GetUID()] = seenPod{pod.(*corev1.Pod), deleted}
		q.Add(reconcile.Request{})
	}
	isCCM := predicate.NewPredicateFuncs(func(pod client.Object) bool { return pod.GetLabels()[cluster.CCMLabel] != "" })
	newHolder := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return holderOf(e.ObjectOld) != holderOf(e.ObjectNew) }}
	return builder.ControllerManagedBy(mgr).Named("ccm-lease").
		Watches(&coordinationv1.Lease{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(newHolder)).
		Watches(&corev1.Pod{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { see(e.Object, time.Time{}, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { see(e.ObjectNew, time.Time{}, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { see(e.Object, l.Clock.Now(), q) },
		}, builder.WithPredicates(isCCM)).
		Complete(l)
}

func holderOf(lease client.Object) string {
	return ptr.Deref(lease.(*coordinationv1.Lease).Spec.HolderIdentity, "")
}

func (l *releaser) recentPods() (pods []corev1.Pod) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	maps.DeleteFunc(l.pods, func(_ types.UID, pod seenPod) bool {
		return !pod.deleted.IsZero() && l.Clock.Since(pod.deleted) > rememberFor
	})
	for _, pod := range l.pods {
		pods = append(pods, *pod.Pod)
	}
	return pods
}

func (l *releaser) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	pods := l.recentPods()
	settings, err := cluster.ReadSettings(ctx, l.Inputs)
	if err != nil || settings.ManagementState == v1alpha1.Unmanaged {
		return reconcile.Result{}, err
	}
	var lease coordinationv1.Lease
	if err := l.client.Get(ctx, ccmLease, &lease); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var nodes corev1.NodeList
	if err := l.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if !holderHasEnded(lease.Spec, pods, nodes.Items) {
		return reconcile.Result{}, nil
	}

	// The resource version makes this fail if anyone has renewed or taken the Lease since.
	holder := holderOf(&lease)
	lease.Spec.HolderIdentity = new("")
	err = l.client.Update(ctx, &lease)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	if err == nil {
		log.FromContext(ctx).Info("Released", "object", cluster.Describe(&lease, ccmLease), "holder", holder)
		l.recorder.Eventf(&lease, nil, corev1.EventTypeNormal, "LeaseReleased", "Release", "Released the Lease of %s, which has ended", holder)
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
