package tend

import (
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/watch"
)

// Tools are what each controller of machines works with.
type Tools struct {
	Release cluster.Release
	Inputs  *watch.Objects
	Connect stateful.Connect
	Clock   clock.PassiveClock
	Tick    time.Duration

	// Client reads from the cache, and Live from the API server.
	Client   client.Client
	Live     client.Reader
	Recorder events.EventRecorder
}
