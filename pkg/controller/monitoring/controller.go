// Package monitoring keeps the ServiceMonitor and the alert rules, from whenever their CRDs exist.
package monitoring

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apply"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/watch"
)

// resync keeps the watches in use.
const resync = 10 * time.Minute

type reconciler struct {
	inputs  *watch.Objects
	applier *apply.Applier
}

// watched reads by name, since the manager's cache cannot start without a kind's CRD.
type watched struct {
	client.Client
	inputs *watch.Objects
}

func (w watched) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	return w.inputs.Get(ctx, key, object)
}

// Add adds the controller. Its failures are logged and retried, and never make the operator Degraded.
func Add(mgr manager.Manager, inputs *watch.Objects) error {
	r := &reconciler{inputs, apply.New(watched{mgr.GetClient(), inputs}, mgr.GetAPIReader(), mgr.GetEventRecorder("cluster-cloud-operator"))}
	return builder.ControllerManagedBy(mgr).Named("monitoring").WatchesRawSource(inputs.Source(reconcile.Request{})).Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	later := reconcile.Result{RequeueAfter: resync}
	facts, err := cluster.Read(ctx, r.inputs, cluster.Release{})
	if err != nil || facts.Settings.ManagementState == v1alpha1.Unmanaged {
		return later, nil //nolint:nilerr // The ClusterOperator reports it, and a watch event ends it.
	}
	bundle, err := render.Monitoring(facts)
	errs := []error{err}
	for _, object := range bundle.Objects {
		if !meta.IsNoMatchError(r.inputs.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))) {
			_, err := r.applier.Ensure(ctx, object)
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return later, nil
}
