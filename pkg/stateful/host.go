package stateful

import (
	"context"
	"net/netip"
)

// Host is the cloud as a member's own machine sees it. An error that is no permanent fault may pass.
type Host interface {
	// Find returns the member's name and address, before this machine holds anything.
	Find(ctx context.Context) (*Assignment, error)
	// Claim takes the next step towards holding the member's address and volume, and succeeds once this machine
	// does. It never takes either from another machine.
	Claim(ctx context.Context) (*Assignment, error)
	// MarkFormatted and MarkFounded end Assignment.Blank and Assignment.Founder for good.
	MarkFormatted(ctx context.Context, assigned *Assignment) error
	MarkFounded(ctx context.Context, assigned *Assignment) error
	// Order returns that of the restore which Assignment.RestoreID names, and MarkRestored ends that field for good.
	Order(ctx context.Context, assigned *Assignment) (*Order, error)
	MarkRestored(ctx context.Context, assigned *Assignment) error
	// Secret reads a key or a certificate from the cloud's store.
	Secret(ctx context.Context, path string) (string, error)
}

// Assignment is the member that a machine has claimed: its name, address and volume.
type Assignment struct {
	Cluster, Group string
	// Name is the member's name in etcd.
	Name string
	// NodeName, ProviderID and PrimaryAddress are the machine's own, and change with it.
	NodeName, ProviderID string
	PrimaryAddress       netip.Addr

	// Address is the fixed one, with the length of its subnet.
	Address netip.Prefix
	Gateway netip.Addr
	MAC     string

	VolumeID string
	// Serial identifies the volume among NVMe disks, and XenDevice is its path on a machine without any.
	Serial, XenDevice string
	// Blank tells that the volume was made empty and has never been mounted.
	Blank bool

	// Founder is the right to initialise the cluster. AwaitsFounder is another member that still has that right.
	Founder       bool
	AwaitsFounder string
	// RestoreID is set on a volume that a restore has made, until its member has served. Drill stays for good.
	RestoreID string
	Drill     bool
	// Restored are the names of the other members that have served from a volume of that restore.
	Restored []string
	// Peers are the fixed addresses of the group's other members.
	Peers []netip.Addr
}
