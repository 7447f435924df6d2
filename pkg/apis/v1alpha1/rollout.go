package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// RolloutSettings says how outdated machines are replaced.
type RolloutSettings struct {
	// MaxSurge is how many new machines boot at once, and how many old ones drain at once: a number, or a percentage
	// of the capacity, rounded up. The default is 10%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 5000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1 to 5000, without quotes, or a percentage from 1% to 100%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// Paused starts no further replacement of an outdated machine. Those under way finish, and scaling and repair go on.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// Surge is MaxSurge as a number of machines, at least 1, for a group of that capacity.
func (r RolloutSettings) Surge(capacity int32) int {
	surge, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(r.MaxSurge, intstr.FromString("10%"))), int(capacity), true)
	return max(surge, 1)
}

// RepairSettings says when a machine whose Node is not Ready is replaced.
type RepairSettings struct {
	// NotReadyMinutes is how long a Node may be not Ready, or a machine be without a Node, before it is replaced.
	// The default is 30, and 0 means never.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10080
	// +optional
	NotReadyMinutes *int32 `json:"notReadyMinutes,omitempty"`
}

// After is NotReadyMinutes as a duration, which is zero for never.
func (r RepairSettings) After() time.Duration {
	return time.Duration(ptr.Deref(r.NotReadyMinutes, 30)) * time.Minute
}

// DrainSettings says which pods may be evicted from a machine that goes.
type DrainSettings struct {
	// EvictProtectedPods lets a drain evict pods that have no controller, and those annotated
	// cluster-autoscaler.kubernetes.io/safe-to-evict=false. By default it waits for them. Disruption budgets always hold.
	// +optional
	EvictProtectedPods bool `json:"evictProtectedPods,omitempty"`
}
