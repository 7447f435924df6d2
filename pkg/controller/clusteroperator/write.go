package clusteroperator

import (
	"context"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/config/clusteroperator/v1helpers"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apply"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/metrics"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/status"
)

// writeStatus returns when the status will next change by itself.
func (r *Reconciler) writeStatus(ctx context.Context, p *pass) (time.Time, error) {
	operator, err := r.clusterOperator(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("getting ClusterOperator %s: %w", cluster.ClusterOperatorName, err)
	}
	previous := operator.Status
	var next time.Time
	operator.Status, next = status.Derive(previous, p.observation, p.now)
	metrics.SetStatus(operator.Status, previous, len(p.observation.Uninitialized))
	if equality.Semantic.DeepEqual(previous, operator.Status) {
		return next, nil
	}
	if err := r.client.Status().Update(ctx, operator); err != nil {
		return next, fmt.Errorf("writing the status of ClusterOperator %s: %w", cluster.ClusterOperatorName, err)
	}
	r.written = operator.DeepCopy()
	r.reportChanges(ctx, operator, previous)
	return next, nil
}

// clusterOperator creates the object where no cluster-version operator has.
func (r *Reconciler) clusterOperator(ctx context.Context) (*configv1.ClusterOperator, error) {
	operator := &configv1.ClusterOperator{}
	key := client.ObjectKey{Name: cluster.ClusterOperatorName}
	err := r.Inputs.Get(ctx, key, operator)
	if apierrors.IsNotFound(err) {
		err = r.live.Get(ctx, key, operator)
	}
	if apierrors.IsNotFound(err) {
		operator.Name = key.Name
		err = r.client.Create(ctx, operator)
	}
	if err == nil && r.written != nil && apply.Older(operator, r.written) {
		return r.written.DeepCopy(), nil
	}
	return operator, err
}

// reportChanges logs each new reason, and records an Event when a condition turns.
func (r *Reconciler) reportChanges(ctx context.Context, operator *configv1.ClusterOperator, previous configv1.ClusterOperatorStatus) {
	for _, now := range operator.Status.Conditions {
		before := v1helpers.FindStatusCondition(previous.Conditions, now.Type)
		if before != nil && *before == now {
			continue
		}
		log.FromContext(ctx).Info("Condition", "type", now.Type, "status", now.Status, "reason", now.Reason, "message", now.Message)
		trouble := status.IsTrouble(now)
		if before == nil && !trouble || before != nil && before.Status == now.Status {
			continue
		}
		severity := corev1.EventTypeNormal
		if trouble {
			severity = corev1.EventTypeWarning
		}
		r.recorder.Eventf(operator, nil, severity, now.Reason, string(now.Type), "%s is %s: %.900s", now.Type, now.Status, now.Message)
	}
}
