package member

import (
	"context"
	"encoding/json"
	"os"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// assignmentFile is on the machine's own disk, so that a reboot needs no call to the cloud.
const assignmentFile = configDir + "/seat.json"

// Claim waits until the cloud has given this machine its member's volume and address.
func (m *Machine) Claim(ctx context.Context) (assigned *stateful.Assignment, err error) {
	err = m.await(ctx, func() (err error) {
		assigned, err = m.Cloud.Claim(ctx)
		return err
	})
	return assigned, err
}

// Attach configures the member's address and mounts its volume. It claims them, unless the machine has them already.
func (m *Machine) Attach(ctx context.Context) error {
	var assigned *stateful.Assignment
	err := m.await(ctx, func() (err error) {
		assigned = m.savedAssignment()
		if assigned != nil {
			return nil
		}
		assigned, err = m.Cloud.Find(ctx)
		if err != nil {
			return err
		}
		if err := m.reserveInterface(ctx, assigned); err != nil {
			return err
		}
		assigned, err = m.Cloud.Claim(ctx)
		return err
	})
	if err != nil {
		return err
	}
	// The address first: the kubelet starts etcd as soon as the volume is mounted.
	if err := m.configureAddress(ctx, assigned); err != nil {
		return err
	}
	if err := m.mountVolume(ctx, assigned); err != nil {
		return err
	}
	m.say("member %s has volume %s on %s, and address %s", assigned.Name, assigned.VolumeID, m.DataDir, assigned.Address.Addr())
	// Save only what never changes. The right to format or to initialise is read from the cloud each time.
	text, err := json.Marshal(stateful.Assignment{
		Group: assigned.Group, Name: assigned.Name, NodeName: assigned.NodeName,
		Address: assigned.Address, Gateway: assigned.Gateway, MAC: assigned.MAC,
		VolumeID: assigned.VolumeID, Serial: assigned.Serial, XenDevice: assigned.XenDevice,
	})
	if err != nil {
		return err
	}
	if err := m.write(assignmentFile, string(text)); err != nil {
		return err
	}
	return m.sync(ctx, configDir)
}

// savedAssignment returns what Attach saved, provided that the interface and the disk are still plugged in.
func (m *Machine) savedAssignment() *stateful.Assignment {
	var assigned stateful.Assignment
	if text, err := os.ReadFile(m.path(assignmentFile)); err != nil || json.Unmarshal(text, &assigned) != nil {
		return nil
	}
	_, noLink := linkWith(assigned.MAC)
	if _, noDisk := m.findDevice(&assigned); noLink != nil || noDisk != nil {
		return nil
	}
	return &assigned
}

// sync makes the file systems of these folders outlast a power cut. Neither cloud-init nor kubeadm syncs what it writes.
func (m *Machine) sync(ctx context.Context, dirs ...string) error {
	args := []string{"--file-system"}
	for _, dir := range dirs {
		args = append(args, m.path(dir))
	}
	_, err := m.Run(ctx, "sync", args...)
	return err
}
