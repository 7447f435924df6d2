package localcluster

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// HoldCCMLease writes the Lease as a CCM does that renews it at the time now, having led for tenure.
func (c *Cluster) HoldCCMLease(ctx context.Context, holder string, now time.Time, tenure, lasts time.Duration) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.CCMLease}}
	_, err := controllerutil.CreateOrPatch(ctx, c.Client, lease, func() error {
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(lasts.Seconds())),
			AcquireTime: new(metav1.NewMicroTime(now.Add(-tenure))), RenewTime: new(metav1.NewMicroTime(now))}
		return nil
	})
	return err
}
