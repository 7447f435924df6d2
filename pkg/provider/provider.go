// Package provider keeps groups of machines, whatever the cloud: what a provider must do, and which step comes next.
package provider

import (
	"context"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Tick is how often a group is looked at while something is under way. The other waits are multiples of it.
const Tick = 10 * time.Second

// Provider is a cloud. It reads its own part of a NodeGroup's spec.
type Provider interface {
	// Observe reads all the groups together, in a number of calls that barely grows with theirs.
	// The result is in the order of the argument.
	Observe(ctx context.Context, groups []v1alpha1.NodeGroup) ([]Group, error)
	// Instances returns the machines of those groups that are really ours, by the NodeGroup's name.
	Instances(ctx context.Context, groups []v1alpha1.NodeGroup) (map[string][]Instance, error)
	// ExplainNodes says, by name, why the CCM cannot find the machines of those Nodes that it cannot.
	ExplainNodes(ctx context.Context, nodes []*corev1.Node) (map[string]*fault.Fault, error)
	// JoinTemplate is the path in bindata of the user data that runs kubeadm join on this cloud.
	JoinTemplate() string
	Region() string
}

// Group is one group as it was observed. Every change can be repeated safely after a crash or a lost reply.
type Group interface {
	// Inspect compares the group with its spec, and makes no call. userData is nil if there is none to be had.
	Inspect(userData *UserData) State
	// Apply creates or repairs the group. It never lowers the capacity.
	Apply(ctx context.Context, gate Gate, settings Settings) error
	// Resize sets the capacity, unless it has changed since it was observed or a machine would have to go.
	Resize(ctx context.Context, gate Gate, capacity int32) error
	// Terminate ends one machine, unless the capacity has changed since it was observed.
	Terminate(ctx context.Context, gate Gate, retirement Retirement) error
	// Delete removes what is ours, and reports whether nothing was left to remove.
	// It refuses a group that still has machines, unless forced.
	Delete(ctx context.Context, gate Gate, force bool) (gone bool, err error)
}

// Gate is passed by every change to the cloud. It may report the change, skip it, or refuse it with an error.
type Gate func(description string, change func() error) error

// State is what the cloud says of a group.
type State struct {
	CloudName string
	Exists    bool
	// Borrowed marks a group that someone else made. We only scale it.
	Borrowed           bool
	Min, Max, Capacity int32
	// Instances leaves out the machines that are on their way out.
	Instances []Instance
	// Autoscaled tells whether the autoscaler can find the group.
	Autoscaled bool
	Hold       Hold
	// Conflict is set when the group is not ours to touch. Nothing else is then filled in.
	Conflict *fault.Fault
	// Problems keep the spec from being applied.
	Problems []*fault.Fault
	// LaunchFailure is the cloud's reason for having fewer machines than the capacity.
	LaunchFailure *fault.Fault
	Warnings      []*fault.Fault
}

// Instance is one machine.
type Instance struct {
	ID string
	// LaunchedAt is zero, and the fields below are empty, while the cloud cannot describe the machine yet.
	LaunchedAt time.Time
	Running    bool
	// Outdated marks a machine that the spec would no longer launch.
	Outdated bool
	// NodeNames are the names that its Node may have.
	NodeNames []string
	// DNSNames and Addresses are what its serving certificate may be for.
	DNSNames  []string
	Addresses []netip.Addr
}

// Hold keeps the autoscaler away while the operator sizes a group. It is stored on the group in the cloud,
// so that any replica can carry on from it. The zero Hold is none.
type Hold struct {
	// From is when the autoscaler is sure to have let go.
	From time.Time
	// Baseline is the capacity without the extra machine of a rollout, and zero outside one.
	Baseline int32
}

// Settings are what Apply makes true.
type Settings struct {
	Min, Max   int32
	Autoscaled bool
	Hold       Hold
	// KeepMachines leaves alone all but the fields above, because the spec has a problem or is going away.
	KeepMachines bool
	UserData     *UserData
}

// Retirement is a machine to drain and terminate.
type Retirement struct {
	InstanceID string
	// Decrement lowers the capacity with it. Without that, the machine was above the capacity already.
	Decrement bool
}

// UserData is what a machine runs at first boot.
type UserData struct {
	Content []byte
	// Identity changes when running machines need replacing: not for a new token, label or taint.
	Identity []byte
}

// The reasons of faults that pass by themselves.
const (
	// ReasonCloudCatchingUp is for a change that the cloud does not show yet, or that came while we looked.
	ReasonCloudCatchingUp = "CloudCatchingUp"
	ReasonThrottled       = "Throttled"
)

// Passing tells whether err will probably be gone at the next attempt.
func Passing(err error) bool {
	reason := fault.From(err, "").Reason
	return reason == ReasonCloudCatchingUp || reason == ReasonThrottled
}
