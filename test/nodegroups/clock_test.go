package nodegroups

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// shiftedClock runs like the real one, and can jump ahead.
type shiftedClock struct {
	clock.RealClock
	mutex sync.Mutex
	jumps map[time.Time]time.Duration
}

// shown returns what the clock showed at a real time.
func (c *shiftedClock) shown(actual time.Time) time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	shown := actual
	for at, by := range c.jumps {
		if !actual.Before(at) {
			shown = shown.Add(by)
		}
	}
	return shown
}

func (c *shiftedClock) Now() time.Time                  { return c.shown(time.Now()) }
func (c *shiftedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// jump waits for a whole second, which is as exact as a launch time is.
func (c *shiftedClock) jump(by time.Duration) {
	at := time.Now().Truncate(time.Second).Add(time.Second)
	c.mutex.Lock()
	c.jumps[at] = by
	c.mutex.Unlock()
	time.Sleep(time.Until(at))
}

var launchTime = regexp.MustCompile(`(<launchTime[^>]*>)([^<]+)`)

// shiftLaunchTimes puts AWS on this clock.
func (c *shiftedClock) shiftLaunchTimes(_ awssim.Call, serve func() awssim.Reply) awssim.Reply {
	reply := serve()
	reply.Body = launchTime.ReplaceAllFunc(reply.Body, func(element []byte) []byte {
		parts := launchTime.FindSubmatch(element)
		return c.shown(must.Get(time.Parse(time.RFC3339, string(parts[2])))).AppendFormat(slices.Clone(parts[1]), time.RFC3339)
	})
	return reply
}
