package cluster

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// Leaseholder is who holds a lease, and until when unless it renews.
type Leaseholder struct {
	Identity string
	Expires  time.Time
}

// LiveHolder returns who holds the lease at the time now, or nil.
func LiveHolder(lease *coordinationv1.Lease, now time.Time) *Leaseholder {
	holder := &Leaseholder{Identity: ptr.Deref(lease.Spec.HolderIdentity, "")}
	if holder.Identity == "" || lease.Spec.RenewTime == nil {
		return nil
	}
	holder.Expires = lease.Spec.RenewTime.Add(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second)
	if !holder.Expires.After(now) {
		return nil
	}
	return holder
}
