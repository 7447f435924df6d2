// Package member is what runs on a member's own machine: it takes over the disk and the address, and starts etcd
// or kubeadm's control plane on them. Every step can be repeated, from any point.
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
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// Machine is the machine that this program runs on.
type Machine struct {
	Cloud stateful.Host
	// Root is where the machine's files are: / but for a test.
	Root string
	// DataDir is where the volume is mounted, and etcd's data directory.
	DataDir string
	// Run runs a program, as Execute does.
	Run func(ctx context.Context, program string, args ...string) (string, error)
	// Log gets a line for each step and for each new reason to wait.
	Log io.Writer
	// Pause is between two attempts.
	Pause time.Duration
}

// Execute runs a program and returns its output. Its error has what the program said, and wraps an *exec.ExitError.
func Execute(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(output), fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, strings.TrimSpace(string(exit.Stderr)))
	} else if errors.Is(err, exec.ErrNotFound) {
		return "", fault.Invalid("ProgramMissing", "the image lacks %s: install it", program)
	}
	return string(output), err
}

func (m *Machine) say(format string, args ...any) { fmt.Fprintf(m.Log, format+"\n", args...) }

// await repeats attempt until it succeeds, meets a permanent fault or runs out of time.
func (m *Machine) await(ctx context.Context, attempt func() error) error {
	for reason := ""; ; {
		err := attempt()
		if err == nil || fault.From(err, "").Permanent {
			return err
		}
		if err.Error() != reason && (ctx.Err() == nil || reason == "") {
			reason = err.Error()
			m.say("waiting: %s", reason)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %s", reason)
		case <-time.After(m.Pause):
		}
	}
}

func (m *Machine) path(elements ...string) string {
	return filepath.Join(append([]string{m.Root}, elements...)...)
}

// write replaces a file that only root may read, wholly or not at all, so that it outlasts a power cut.
func (m *Machine) write(name, content string) error {
	path := m.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".staged-")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	_, err = staged.WriteString(content)
	err = errors.Join(err, staged.Sync(), staged.Close())
	if err != nil {
		return err
	}
	return renameDurably(staged.Name(), path)
}

func renameDurably(from, path string) error {
	if err := os.Rename(from, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// fill returns a config file with its placeholders replaced: those of the assignment, and more as name, value, ….
func (m *Machine) fill(name string, assigned *stateful.Assignment, more ...string) (string, error) {
	text, err := os.ReadFile(m.path(name))
	if err != nil {
		return "", fault.Invalid("ConfigMissing", "the user data must write this config: %v", err)
	}
	return strings.NewReplacer(append([]string{
		"${MEMBER_NAME}", assigned.Name, "${MEMBER_ADDRESS}", assigned.Address.Addr().String(), "${DATA_DIR}", m.path(m.DataDir),
		"${NODE_NAME}", assigned.NodeName, "${NODE_ADDRESS}", assigned.PrimaryAddress.String(), "${PROVIDER_ID}", assigned.ProviderID,
	}, more...)...).Replace(string(text)), nil
}
