package watch

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// unusedAfter is well above every controller's resync period.
const unusedAfter = 30 * time.Minute

// Objects gets objects by name, so that nobody else's Secret or ConfigMap is ever held in memory. The first Get of
// each starts an informer, and later ones cost no request. A kind whose CRD is missing is looked for again.
type Objects struct {
	*informers
	wake atomic.Pointer[func()]
}

// informers are shared by all readers.
type informers struct {
	lifetime context.Context
	client   client.WithWatch

	mutex   sync.Mutex
	entries map[entryKey]*entry
}

type entryKey struct {
	kind schema.GroupVersionKind
	client.ObjectKey
}

type entry struct {
	*informer
	stop context.CancelFunc
	// readers has when each last asked for the object.
	readers map[*Objects]time.Time
}

// New returns Objects whose informers end with lifetime.
func New(lifetime context.Context, c client.WithWatch) *Objects {
	return &Objects{informers: &informers{lifetime: lifetime, client: c, entries: map[entryKey]*entry{}}}
}

// NewReader returns Objects that share these informers, and that wake their user only for what that one has read.
func (o *Objects) NewReader() *Objects { return &Objects{informers: o.informers} }

// OnChange calls wake whenever an object that was read through o changes.
func (o *Objects) OnChange(wake func()) { o.wake.Store(&wake) }

// Source is OnChange for a controller, which it also wakes at the start.
func (o *Objects) Source(request reconcile.Request) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		o.OnChange(func() { queue.Add(request) })
		queue.Add(request)
		return nil
	})
}

// Get copies the object's latest state into object. It returns NotFound only if the API server said so.
func (o *Objects) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	kind, err := o.client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	e := o.entry(entryKey{kind, key})
	if err := e.ready(ctx); err != nil {
		return err
	}
	items := e.GetStore().List()
	if len(items) == 0 {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(items[0].(client.Object).DeepCopyObject()).Elem())
	return nil
}

func (o *Objects) entry(key entryKey) *entry {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	e := o.entries[key]
	if e == nil {
		o.dropUnused()
		e = o.start(key)
		o.entries[key] = e
	}
	if _, known := e.readers[o]; !known {
		e.dropIdleReaders()
	}
	e.readers[o] = time.Now()
	return e
}

func (s *informers) start(key entryKey) *entry {
	ctx, stop := context.WithCancel(s.lifetime)
	e := &entry{stop: stop, readers: map[*Objects]time.Time{}}
	wake := func() {
		s.mutex.Lock()
		readers := slices.Collect(maps.Keys(e.readers))
		s.mutex.Unlock()
		for _, reader := range readers {
			if wake := reader.wake.Load(); wake != nil {
				(*wake)()
			}
		}
	}
	e.informer = newInformer(s.client, key.kind,
		client.ListOptions{Namespace: key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", key.Name)}, wake)
	// It fails only on an informer that has stopped.
	_, _ = e.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { wake() }, UpdateFunc: func(_, _ any) { wake() }, DeleteFunc: func(any) { wake() },
	})
	go e.run(ctx)
	return e
}

func (e *entry) dropIdleReaders() {
	maps.DeleteFunc(e.readers, func(_ *Objects, lastRead time.Time) bool { return time.Since(lastRead) > unusedAfter })
}

func (s *informers) dropUnused() {
	for key, e := range s.entries {
		e.dropIdleReaders()
		if len(e.readers) == 0 {
			e.stop()
			delete(s.entries, key)
		}
	}
}
