package member

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// disk is a machine whose volume is an image file. Only mount is not the real program, since that needs root.
type disk struct {
	*testing.T
	*Machine
	assigned stateful.Assignment
	device   string
	// steps are the changes, in order.
	steps   []string
	markErr error
}

func newDisk(t *testing.T, blank bool) *disk {
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux's blkid and mkfs.ext4")
	}
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
	d := &disk{T: t, assigned: stateful.Assignment{VolumeID: "vol-0b", Serial: "vol0b", XenDevice: "/dev/xvdp", Blank: blank}}
	d.Machine = &Machine{Cloud: cloudOf{d: d}, Root: t.TempDir(), DataDir: "/var/lib/etcd", Run: d.run, Log: io.Discard, Pause: time.Millisecond}
	// A new encrypted volume may read as noise. Its first and last sectors are zeros, so that none is a signature by chance.
	noise := make([]byte, 8<<20)
	rand.Read(noise[3<<20 : 4<<20])
	must.Do(errors.Join(
		d.write("/sys/block/nvme1n1/device/serial", "vol0a       \n"), d.write("/dev/nvme1n1", ""),
		d.write("/sys/block/nvme2n1/device/serial", "vol0b       \n"), d.write("/dev/nvme2n1", string(noise)),
	))
	d.device = d.path("/dev/nvme2n1")
	return d
}

func (d *disk) run(ctx context.Context, program string, args ...string) (string, error) {
	if program == "mount" || program == "mkfs.ext4" {
		d.steps = append(d.steps, program)
	}
	if program == "mount" {
		return "", nil
	}
	return Execute(ctx, program, args...)
}

type cloudOf struct {
	stateful.Host
	d *disk
}

func (c cloudOf) MarkFormatted(context.Context, *stateful.Assignment) error {
	d := c.d
	if d.markErr == nil {
		d.steps = append(d.steps, "mark")
	}
	return d.markErr
}

func (d *disk) expect(wantErr string, wantSteps ...string) {
	d.Helper()
	ctx, cancel := context.WithCancel(d.Context())
	defer cancel()
	d.Log, d.steps = cancelOnWait(cancel), nil
	before, _ := os.ReadFile(d.device) // Some tests have removed it.
	err := d.mountVolume(ctx, &d.assigned)
	if (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) || !slices.Equal(d.steps, wantSteps) {
		d.Fatalf("got %v after %v, want %q after %v", err, d.steps, wantErr, wantSteps)
	}
	if after, _ := os.ReadFile(d.device); len(wantSteps) == 0 && !bytes.Equal(before, after) {
		d.Error("the disk was written to")
	}
}

type cancelOnWait context.CancelFunc

func (cancel cancelOnWait) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("waiting")) {
		cancel()
	}
	return len(line), nil
}

func TestABlankVolumeIsFormattedOnceAndMarkedBeforeItIsMounted(t *testing.T) {
	d := newDisk(t, true)
	d.markErr = errors.New("throttled")
	d.expect("throttled", "mkfs.ext4")
	d.markErr = nil
	d.expect("", "mark", "mount")
	d.assigned.Blank = false
	d.expect("", "mount")
}

func TestAVolumeThatWasInUseIsNeverFormatted(t *testing.T) {
	newDisk(t, false).expect("has been in use and now shows no file system")
}

func TestAVolumeMarkedAsBlankIsNotFormattedIfTheDiskDisagrees(t *testing.T) {
	d := newDisk(t, true)
	must.Get(exec.Command("mkswap", d.device).Output())
	d.expect("holds swap")

	table := make([]byte, 8<<20)
	copy(table[446:], []byte{0, 0, 2, 0, 0x83, 0, 0, 0, 1, 0, 0, 0, 0, 8, 0, 0})
	copy(table[510:], []byte{0x55, 0xaa})
	must.Do(os.WriteFile(d.device, table, 0o600))
	d.expect("holds dos")
}

func TestADiskThatCannotBeReadIsNotTakenForBlank(t *testing.T) {
	d := newDisk(t, true)
	must.Do(os.Truncate(d.device, 0))
	d.expect("reading")
}

func TestDataOnTheMachinesOwnDiskIsNotHidden(t *testing.T) {
	d := newDisk(t, true)
	must.Do(d.write("/var/lib/etcd/member/wal/0.wal", ""))
	d.expect("which the volume would hide")
}

func TestOnlyTheVolumesOwnDeviceIsUsed(t *testing.T) {
	d := newDisk(t, true)
	must.Do(os.RemoveAll(d.path("/sys/block/nvme2n1")))
	d.expect("has not appeared")
	must.Do(os.Symlink(filepath.Base(d.device), d.path("/dev/xvdp")))
	d.expect("has not appeared")
	must.Do(os.Rename(d.device, d.path("/dev/xvdp")))
	d.expect("", "mkfs.ext4", "mark", "mount")
}
