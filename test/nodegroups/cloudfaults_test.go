//go:build faults

package nodegroups

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
)

// awsTrouble makes some of the operator's calls go wrong, for a while.
type awsTrouble struct {
	mutex    sync.Mutex
	until    time.Time
	dice     *rand.Rand
	troubled atomic.Int32
	hung     atomic.Int32
}

func (s *storm) startTrouble() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.until, s.dice = time.Now().Add(4*time.Second), rand.New(rand.NewPCG(s.random.Uint64(), 0))
}

func (t *awsTrouble) troubleCloud(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
	outcomes := []func() awssim.Reply{
		call.Throttled,
		func() awssim.Reply { return call.Error(500, "InternalFailure", "An internal error has occurred.") },
		func() awssim.Reply { serve(); return awssim.Reply{} },
	}
	// Reads mostly get through, or no change would be tried.
	odds := 30
	if call.Mutating() {
		odds = 5
	}
	outcome := odds
	t.mutex.Lock()
	if call.AccessKeyID == accessKey && time.Now().Before(t.until) {
		outcome = t.dice.IntN(odds)
	}
	t.mutex.Unlock()
	if outcome >= len(outcomes) {
		return serve()
	}
	t.troubled.Add(1)
	return outcomes[outcome]()
}

// hangACall leaves a call unanswered until the round's other faults have struck, and the CCM is in order in spite of it.
func (s *storm) hangACall() {
	release, change := make(chan struct{}), s.random.IntN(2) == 0
	var taken atomic.Bool
	stop := sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		if call.AccessKeyID != accessKey || call.Mutating() != change || taken.Swap(true) {
			return serve()
		}
		s.hung.Add(1)
		<-release
		return awssim.Reply{}
	})
	// Before any other relief, which may need the call.
	s.relief = append([]func(){func() {
		defer close(release)
		defer stop()
		time.Sleep(2 * time.Second)
		s.await(s.operandsConverged)
	}}, s.relief...)
}
