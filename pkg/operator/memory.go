package operator

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	trimInterval = 10 * time.Second
	// worthTrimming is how many bytes must have been allocated since the last trim, so that rest costs no collections.
	worthTrimming = 1 << 20
)

// TrimMemory gives garbage back to the system until ctx ends. An operator works in bursts and then rests, and Go
// would keep twice the live heap all that time. A lower GOGC would do the same, but slow every burst down.
func TrimMemory(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTrim uint64
	_ = wait.PollUntilContextCancel(ctx, trimInterval, false, func(context.Context) (bool, error) {
		if metrics.Read(allocated); allocated[0].Value.Uint64()-atLastTrim > worthTrimming {
			atLastTrim = allocated[0].Value.Uint64()
			debug.FreeOSMemory()
		}
		return false, nil
	})
}
