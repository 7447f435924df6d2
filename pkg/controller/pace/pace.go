// Package pace runs a controller as whole passes over all its objects, and spaces them out, so that a burst of
// events does not become a burst of calls to the cloud.
package pace

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Request is the one request that every event leads to.
var Request = reconcile.Request{NamespacedName: client.ObjectKey{Name: "all"}}

// Enqueue turns any event into Request.
var Enqueue = handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
	return []reconcile.Request{Request}
})

// Passes calls pass no more often than five times a tick, and again after the time that it returns, if any.
// After an error that is within a tick.
func Passes(tick time.Duration, pass func(context.Context) (again time.Duration, err error)) reconcile.Func {
	var notBefore time.Time
	return func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		if early := time.Until(notBefore); early > 0 {
			return reconcile.Result{RequeueAfter: early}, nil
		}
		again, err := pass(ctx)
		notBefore = time.Now().Add(tick / 5)
		if err != nil && ctx.Err() != context.Canceled {
			log.FromContext(ctx).Error(err, "Pass failed")
			if again == 0 || again > tick {
				again = tick
			}
		}
		return reconcile.Result{RequeueAfter: again}, nil
	}
}
