package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	fileSystem = "ext4"
	// blkidFoundNothing is blkid's exit status for no signature, and also for a device that it cannot read.
	blkidFoundNothing = 2
)

func (m *Machine) mountVolume(ctx context.Context, assigned *stateful.Assignment) error {
	var device string
	err := m.await(ctx, func() (err error) {
		device, err = m.findDevice(assigned)
		return err
	})
	if err != nil {
		return err
	}
	mounted, err := m.mounted(ctx, device)
	if err != nil {
		return err
	}
	if !mounted {
		if err := m.format(ctx, device, assigned); err != nil {
			return err
		}
	}
	// Mark the volume as formatted before the mount, so that no data is ever on a volume that is marked as blank.
	if assigned.Blank {
		if err := m.await(ctx, func() error { return m.Cloud.MarkFormatted(ctx, assigned) }); err != nil {
			return err
		}
	}
	if !mounted {
		if _, err := m.Run(ctx, "mount", "-t", fileSystem, "-o", "noatime,nodev,nosuid", device, m.path(m.DataDir)); err != nil {
			return err
		}
	}
	if _, err := m.Run(ctx, "resize2fs", device); err != nil {
		m.say("warning: the file system keeps its size: %v", err)
	}
	return os.Chmod(m.path(m.DataDir), 0o700)
}

// findDevice goes by serial number, because NVMe disks are numbered in the order in which they answer.
func (m *Machine) findDevice(assigned *stateful.Assignment) (string, error) {
	serials, err := filepath.Glob(m.path("/sys/block/nvme*/device/serial"))
	if err != nil {
		return "", err
	}
	device := m.path(assigned.XenDevice)
	for _, file := range serials {
		if serial, err := os.ReadFile(file); err == nil && strings.TrimSpace(string(serial)) == assigned.Serial {
			device = m.path("/dev", filepath.Base(filepath.Dir(filepath.Dir(file))))
		}
	}
	// A link of that name is udev's, to an NVMe disk whose serial number is another.
	if info, err := os.Lstat(device); err != nil || info.Mode()&os.ModeSymlink != 0 {
		return "", fmt.Errorf("volume %s has not appeared as a disk", assigned.VolumeID)
	}
	return device, nil
}

// mounted tells whether the device is on the data directory, and refuses a directory that is otherwise in use.
func (m *Machine) mounted(ctx context.Context, device string) (bool, error) {
	dir := m.path(m.DataDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return false, err
	}
	if there, err := m.Run(ctx, "mountpoint", "--fs-devno", dir); err == nil {
		ours, err := m.Run(ctx, "mountpoint", "--devno", device)
		if err == nil && ours != there {
			err = fault.Invalid("MountPointInUse", "another device than %s is mounted on %s: unmount it", device, dir)
		}
		return err == nil, err
	} else if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		return false, err
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return false, fault.Invalid("MountPointInUse", "%s holds %s, which the volume would hide: move it away, "+
			"and keep the image from starting an etcd of its own", dir, entries[0].Name())
	}
	return false, err
}

// format makes a file system only on two proofs: the cloud's, that the volume has never been mounted, and the
// disk's, that it has no signature. Zeros are no proof, as a new encrypted volume need not read as zeros.
func (m *Machine) format(ctx context.Context, device string, assigned *stateful.Assignment) error {
	found, err := m.signature(ctx, device)
	switch {
	case err != nil || found == fileSystem:
		return err
	case found != "":
		return fault.Invalid("VolumeUnusable", "volume %s holds %s, not %s, and is left as it is", assigned.VolumeID, found, fileSystem)
	case !assigned.Blank:
		return fault.Invalid("VolumeUnusable", "volume %s has been in use and now shows no file system, so it is not formatted: "+
			"repair it with e2fsck, or set discardVolumeID on the member", assigned.VolumeID)
	}
	m.say("formatting blank volume %s on %s", assigned.VolumeID, device)
	_, err = m.Run(ctx, "mkfs."+fileSystem, "-q", "-m", "1", device)
	return err
}

// signature returns the kind of file system or partition table on the device, or nothing.
func (m *Machine) signature(ctx context.Context, device string) (string, error) {
	disk, err := os.Open(device)
	if err != nil {
		return "", err
	}
	defer disk.Close()
	if _, err := io.CopyN(io.Discard, disk, 1<<20); err != nil {
		return "", fmt.Errorf("reading %s: %w", device, err)
	}
	output, err := m.Run(ctx, "blkid", "--probe", "--match-tag", "TYPE", "--match-tag", "PTTYPE", "--output", "value", device)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == blkidFoundNothing {
		return "", nil
	}
	if kinds := strings.Fields(output); len(kinds) > 0 {
		return strings.Join(kinds, " and "), err
	}
	return "something unknown", err
}
