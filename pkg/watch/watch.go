// Package watch follows single objects by name, so that nobody else's Secret or ConfigMap is ever held in memory.
package watch

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	// unusedAfter is well above every controller's resync period.
	unusedAfter = 30 * time.Minute
	listTimeout = 30 * time.Second
)

// Objects gets objects by name. The first Get of each starts a watch; later ones cost no request.
// A kind whose CRD is missing is looked for again, so the CRD may come later.
type Objects struct {
	lifetime context.Context
	client   client.WithWatch

	mutex       sync.Mutex
	entries     map[entryKey]*entry
	subscribers []func()
}

type entryKey struct {
	kind schema.GroupVersionKind
	client.ObjectKey
}

type entry struct {
	listed   chan struct{}
	stop     context.CancelFunc
	lastUsed time.Time
	object   client.Object
	err      error
}

// New returns Objects whose watches end with lifetime.
func New(lifetime context.Context, c client.WithWatch) *Objects {
	return &Objects{lifetime: lifetime, client: c, entries: map[entryKey]*entry{}}
}

// Source enqueues request whenever an object that was asked for changes.
func (o *Objects) Source(request reconcile.Request) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.subscribers = append(o.subscribers, func() { queue.Add(request) })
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
	select {
	case <-e.listed:
	case <-ctx.Done():
		return ctx.Err()
	}

	o.mutex.Lock()
	defer o.mutex.Unlock()
	if e.err != nil {
		return e.err
	}
	if e.object == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(e.object.DeepCopyObject()).Elem())
	return nil
}

func (o *Objects) entry(key entryKey) *entry {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	e, ok := o.entries[key]
	if !ok {
		o.dropUnused()
		ctx, stop := context.WithCancel(o.lifetime)
		e = &entry{listed: make(chan struct{}), stop: stop}
		o.entries[key] = e
		go o.follow(ctx, key, e)
	}
	e.lastUsed = time.Now()
	return e
}

func (o *Objects) dropUnused() {
	for key, e := range o.entries {
		if time.Since(e.lastUsed) > unusedAfter {
			e.stop()
			delete(o.entries, key)
		}
	}
}

func (o *Objects) follow(ctx context.Context, key entryKey, e *entry) {
	markListed := sync.OnceFunc(func() { close(e.listed) })
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 10, Cap: 30 * time.Second}
	for retry := backoff; ; {
		object, version, err := o.list(ctx, key)
		o.set(e, object, err)
		markListed()
		if err == nil {
			started := time.Now()
			o.watch(ctx, key, e, version)
			if time.Since(started) > backoff.Cap {
				retry = backoff
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry.Step()):
		}
	}
}

func (o *Objects) list(ctx context.Context, key entryKey) (object client.Object, resourceVersion string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := o.newList(key)
	if err != nil {
		return nil, "", err
	}
	if err := o.client.List(ctx, list, key.options(nil)); err != nil {
		return nil, "", err
	}
	items, err := meta.ExtractList(list)
	if len(items) > 0 {
		object = items[0].(client.Object)
	}
	return object, list.GetResourceVersion(), err
}

// watch returns when only a new list can help. That list also reports whatever went wrong.
func (o *Objects) watch(ctx context.Context, key entryKey, e *entry, resourceVersion string) {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, resourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			list, err := o.newList(key)
			if err != nil {
				return nil, err
			}
			return o.client.Watch(ctx, list, key.options(&options))
		},
	})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		switch event.Type {
		case apiwatch.Added, apiwatch.Modified:
			o.set(e, event.Object.(client.Object), nil)
		case apiwatch.Deleted:
			o.set(e, nil, nil)
		}
	}
}

func (o *Objects) newList(key entryKey) (client.ObjectList, error) {
	list, err := o.client.Scheme().New(key.kind.GroupVersion().WithKind(key.kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	return list.(client.ObjectList), nil
}

func (k entryKey) options(raw *metav1.ListOptions) *client.ListOptions {
	return &client.ListOptions{Namespace: k.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", k.Name), Raw: raw}
}

func (o *Objects) set(e *entry, object client.Object, err error) {
	if object != nil {
		object.SetManagedFields(nil)
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	unchanged := fmt.Sprint(err) == fmt.Sprint(e.err) && reflect.DeepEqual(object, e.object)
	e.object, e.err = object, err
	if unchanged {
		return
	}
	for _, notify := range o.subscribers {
		notify()
	}
}
