// Package stateful keeps the members of a StatefulNodeGroup, whatever the cloud: what a provider must do, what is
// refused, and which step is safe next.
package stateful

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/backup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// Provider is a cloud that can keep members, which not every provider.Provider does.
type Provider interface {
	provider.Provider
	// ObserveMembers finds the members that the spec lists, and those that it no longer does.
	ObserveMembers(ctx context.Context, group *v1alpha1.StatefulNodeGroup) (Group, error)
	// MemberEnvironment is the variables, as NAME=value, with which a machine reaches the cloud.
	MemberEnvironment() []string

	// ReadKeys returns those of the group's KeyFiles that are named and stored. ReplaceCertificate overwrites one.
	ReadKeys(ctx context.Context, group *v1alpha1.StatefulNodeGroup, names ...string) (pki.Keys, error)
	ReplaceCertificate(ctx context.Context, gate provider.Gate, group *v1alpha1.StatefulNodeGroup, name, certificate string) error
	// BackupStore makes no call. credentials has no name if the spec names no Secret.
	BackupStore(group *v1alpha1.StatefulNodeGroup, credentials cluster.Source) (backup.Store, error)

	// ReadOrder returns nil unless a restore of the group is under way. StoreOrder with nil ends that.
	ReadOrder(ctx context.Context, group *v1alpha1.StatefulNodeGroup) (*Order, error)
	StoreOrder(ctx context.Context, gate provider.Gate, group *v1alpha1.StatefulNodeGroup, order *Order) error
	// NodeGroupNames returns those of the cluster's NodeGroups that the cloud has.
	NodeGroupNames(ctx context.Context, ours cluster.Identity) ([]string, error)
	// HoldOtherGroups adds a restore to the claim on each group of either kind but the restored one. On the next call it hides
	// them from the autoscaler.
	HoldOtherGroups(ctx context.Context, gate provider.Gate, ours cluster.Identity, restored, restoreID string) error
}

// UserData is by member's name.
type UserData = map[string]*provider.UserData

// Group is a group as it was observed. Each change does what it can without waiting for the cloud, and can be
// repeated after a crash or a lost reply.
type Group interface {
	// Inspect compares the group with its spec, and makes no call. userData is nil if there is none to be had.
	Inspect(userData UserData) State
	// Ensure creates or repairs a member, but never gives it a second volume. It reports whether the member is complete.
	Ensure(ctx context.Context, gate provider.Gate, member string, settings Settings) (complete bool, err error)
	// Terminate ends the member's machine, which the cloud replaces.
	Terminate(ctx context.Context, gate provider.Gate, member string) error
	// EndLingering terminates at once the last machine of a member that is Lingering.
	EndLingering(ctx context.Context, gate provider.Gate, member string) error
	// ReplaceVolume binds the member to a blank volume, and keeps the old one.
	ReplaceVolume(ctx context.Context, gate provider.Gate, member string) error
	// SetAside retires the member's volumes but for that of the restore, and ends its machine, with no successor.
	// It reports whether nothing was left to do.
	SetAside(ctx context.Context, gate provider.Gate, member, restoreID string) (done bool, err error)
	// Delete removes the member, and reports whether nothing was left to remove.
	Delete(ctx context.Context, gate provider.Gate, member string, volume ReclaimPolicy) (gone bool, err error)
}

// Settings are what Ensure makes true of a member, besides the spec.
type Settings struct {
	UserData *provider.UserData
	Claim    provider.Claim
	// Founder gives the member's volume, if it is created now, the right to initialise the cluster.
	Founder bool
	// AddressOnly stops before the volume.
	AddressOnly bool
	// Restore, if set, marks a volume that is created now as that restore's.
	Restore *Order
}

// ReclaimPolicy is what becomes of a deleted member's volume.
type ReclaimPolicy int

const (
	// KeepVolume leaves it, and its address, for a group of the same name to carry on from.
	KeepVolume ReclaimPolicy = iota
	// RetireVolume keeps it and unbinds it, since etcd never takes back a member that it has removed.
	RetireVolume
	// DeleteVolume destroys the data.
	DeleteVolume
)

// State is what the cloud says of a group.
type State struct {
	// Members are sorted by name.
	Members  []Member
	Resolved v1alpha1.Resolved
	// Restoring is true while the cloud has an Order for the group.
	Restoring bool
	// Problems keep the spec from being applied.
	Problems []*fault.Fault
	// OfVolumes are those of them that new volumes would not have.
	OfVolumes []*fault.Fault
	Warnings  []*fault.Fault
}

// Member is what the cloud says of one member.
type Member struct {
	Name string
	// Departing marks a member that the spec no longer lists.
	Departing bool
	Zone      string
	Address   netip.Addr
	Claim     provider.Claim

	// VolumeID is empty until the member has had a volume.
	VolumeID   string
	VolumeLost bool
	// Discarding is set while the spec gives up VolumeID, and HasSuccessor once the blank volume for it exists.
	Discarding, HasSuccessor bool
	// RestoreID is that of the restore that made the volume, if one did. Restoring is set until the member has served from it.
	RestoreID        string
	Restoring, Drill bool

	// Instance is nil unless the member has a machine that is not on its way out.
	Instance *provider.Instance
	// Attached tells whether that machine holds both the volume and the address.
	Attached bool
	// HeldBy is another machine that holds either.
	HeldBy string
	// Lingering is set if that is the member's last machine, which the cloud is terminating but lets run for minutes.
	Lingering bool

	LaunchFailure *fault.Fault
	// VolumeFailure says why the member does not get its new volume.
	VolumeFailure *fault.Fault
	// AttachFailure is the likely cause, should the machine stay as far from Attached as it is.
	AttachFailure *fault.Fault
}

// EtcdName is a member's name in etcd.
func EtcdName(group, member string) string { return group + "-" + member }

// KeyFiles are what a member's machine reads from the cloud's store, by their paths in kubeadm's pki folder.
func KeyFiles(role v1alpha1.MemberRole, runsEtcd bool) []string {
	files := []string{"etcd/ca.crt", "etcd/ca.key"}
	if !runsEtcd {
		files = []string{"etcd/ca.crt", "apiserver-etcd-client.crt", "apiserver-etcd-client.key"}
	}
	if role == v1alpha1.RoleControlPlane {
		files = append(files, "ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key")
	}
	return files
}

// ClientSecretName is the Secret with which the operator asks etcd.
func ClientSecretName(group *v1alpha1.StatefulNodeGroup) string {
	return cmp.Or(group.Spec.EtcdClientSecretName, group.Name+"-etcd-client")
}

// EnsureAll creates or repairs the members that stay, and reports whether all are complete.
func EnsureAll(ctx context.Context, gate provider.Gate, cloud Group, group *v1alpha1.StatefulNodeGroup, members []Member,
	userData UserData, claim provider.Claim,
) (bool, error) {
	first, allComplete := founder(group, members), true
	var errs []error
	for _, m := range members {
		if m.Departing {
			continue
		}
		// Create the founder's volume first. A founder is chosen only while no member has a volume, so a crash could otherwise leave
		// none.
		settings := Settings{UserData: userData[m.Name], Claim: claim, Founder: m.Name == first, AddressOnly: first != "" && !allComplete}
		complete, err := cloud.Ensure(ctx, gate, m.Name, settings)
		allComplete, errs = allComplete && complete, append(errs, err)
	}
	return allComplete, cmp.Or(errs...)
}

// CheckFounding is for the operator, whose cluster runs already. New masters with an etcd of their own would serve
// a second, empty cluster behind the same load balancer.
func CheckFounding(group *v1alpha1.StatefulNodeGroup, members []Member) *fault.Fault {
	if group.Spec.Role != v1alpha1.RoleControlPlane || !group.RunsEtcd() || founder(group, members) == "" {
		return nil
	}
	return fault.Invalid("ClusterExists", "this cluster runs already, and these masters would start an empty one beside it: "+
		"list its etcd members in spec.existingCluster.etcdEndpoints, or use `provision` for a new cluster")
}

// founder returns the member that is to initialise the cluster, or nothing once any member has had a volume.
// It goes by name, so that reordering the list between two attempts cannot appoint a second.
func founder(group *v1alpha1.StatefulNodeGroup, members []Member) string {
	if group.Spec.ExistingCluster != nil || slices.ContainsFunc(members, func(m Member) bool { return m.VolumeID != "" }) {
		return ""
	}
	return slices.MinFunc(group.Spec.Members, func(a, b v1alpha1.Member) int { return cmp.Compare(a.Name, b.Name) }).Name
}
