package logkeeper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// runtime writes logs as a container runtime does.
type runtime struct {
	t       rapid.TB
	keeper  Keeper
	dir     string
	lines   int
	written string
}

func newRuntime(t rapid.TB, dir string, maxSize int64) *runtime {
	return &runtime{t: t, dir: dir, keeper: Keeper{From: filepath.Join(dir, "*.log*"), To: filepath.Join(dir, "kept"), MaxSize: maxSize}}
}

func (r *runtime) append(name, text string) {
	file, err := os.OpenFile(filepath.Join(r.dir, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must.Succeed(r.t, err)
	_, err = file.WriteString(text)
	must.Succeed(r.t, err)
	must.Succeed(r.t, file.Close())
}

func (r *runtime) nextLine() string {
	r.lines++
	line := fmt.Sprintf("%s stderr F line %d\n", time.Unix(0, int64(r.lines)*1e8).UTC().Format(time.RFC3339Nano), r.lines)
	r.written += line
	return line
}

func (r *runtime) log(name string) { r.append(name, r.nextLine()) }

// keepOnce is a keeper's whole life: it starts, copies and stops.
func (r *runtime) keepOnce() {
	ctx, stop := context.WithCancel(context.Background())
	stop()
	must.Succeed(r.t, r.keeper.Run(ctx))
}

func (r *runtime) kept() string {
	older, _ := os.ReadFile(r.keeper.To + ".1")
	newer, _ := os.ReadFile(r.keeper.To)
	return string(older) + string(newer)
}

func (r *runtime) keptAll() error {
	if kept := r.kept(); kept != r.written {
		return fmt.Errorf("kept:\n%s\nwritten:\n%s", kept, r.written)
	}
	return nil
}

func TestEachLineIsKeptOnceAndInOrderAcrossRestartsAndRotations(t *testing.T) {
	const maxSize = 400
	rapid.Check(t, func(rt *rapid.T) {
		r := newRuntime(rt, t.TempDir(), maxSize)
		restarts := 8 // So that 9.log is followed by 10.log.
		current := func() string { return fmt.Sprintf("%d.log", restarts) }
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 6), 10, 60).Draw(rt, "steps") {
			switch step {
			case 0:
				restarts++
			case 1:
				_ = os.Rename(filepath.Join(r.dir, current()), filepath.Join(r.dir, fmt.Sprintf("%s.%d", current(), r.lines)))
			case 2:
				r.keepOnce()
			default:
				r.log(current())
			}
		}
		r.keepOnce()
		kept := r.kept()
		if !strings.HasSuffix(r.written, kept) || len(kept) > 2*maxSize || len(kept) < min(len(r.written), maxSize-50) {
			rt.Fatalf("kept:\n%s\nwritten:\n%s", kept, r.written)
		}
	})
}

func TestALineThatWasCutShortIsKeptWhole(t *testing.T) {
	r := newRuntime(t, t.TempDir(), 1000)
	r.log("0.log")
	line := r.nextLine()
	r.append("0.log", line[:30])
	r.append("0.log.1.gz", "\x1f\x8b compressed by the kubelet\n")
	r.keepOnce()
	r.append("kept", line[:10]) // The keeper was killed in a write.
	r.append("0.log", line[30:])
	r.keepOnce()
	must.Succeed(r.t, r.keptAll())
}

func TestTheLastWordsOfADeletedLogAreKept(t *testing.T) {
	r := newRuntime(t, t.TempDir(), 1000)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.keeper.Run(ctx) }()
	r.log("0.log")
	must.Succeed(r.t, process.Await(ctx, r.keptAll))

	r.log("0.log")
	must.Succeed(r.t, os.Remove(filepath.Join(r.dir, "0.log")))
	r.log("1.log")
	stop()
	must.Succeed(r.t, <-ended)
	must.Succeed(r.t, r.keptAll())

	must.Succeed(r.t, os.Remove(filepath.Join(r.dir, "1.log")))
	r.log("2.log")
	r.keepOnce()
	must.Succeed(r.t, r.keptAll())
}
