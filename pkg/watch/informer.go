// Package watch follows objects through informers that fail apart. A missing CRD, a refused request or an object that
// does not decode concerns only those who read that kind, whereas a manager's cache would not start at all.
package watch

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

const listTimeout = 30 * time.Second

// informer is client-go's, and remembers why it cannot list.
type informer struct {
	cache.SharedIndexInformer
	client client.WithWatch
	kind   schema.GroupVersionKind
	scope  client.ListOptions
	// stateChanged is called when the objects turn readable or unreadable.
	stateChanged func()

	mutex sync.Mutex
	err   error
	// failed is closed while there is an error.
	failed chan struct{}
}

func newInformer(c client.WithWatch, kind schema.GroupVersionKind, scope client.ListOptions, stateChanged func()) *informer {
	i := &informer{client: c, kind: kind, scope: scope, stateChanged: stateChanged, failed: make(chan struct{})}
	source := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.watch}, i)
	i.SharedIndexInformer = cache.NewSharedIndexInformer(source, nil, 0, nil)
	// These fail only on an informer that has started.
	_ = i.SetTransform(i.decode)
	_ = i.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {}) // Readers report the error.
	return i
}

// IsWatchListSemanticsUnSupported makes the informer list first, which tells at once whether the kind can be read.
func (*informer) IsWatchListSemanticsUnSupported() bool { return true }

func (i *informer) run(ctx context.Context) {
	go i.RunWithContext(ctx)
	select {
	case <-ctx.Done():
	case <-i.HasSyncedChecker().Done():
		i.stateChanged()
	}
}

// newList is unstructured for our own kinds, which decode takes one object at a time.
func (i *informer) newList() client.ObjectList {
	kind := i.kind.GroupVersion().WithKind(i.kind.Kind + "List")
	if list, err := i.client.Scheme().New(kind); err == nil && kind.Group != v1alpha1.GroupVersion.Group {
		return list.(client.ObjectList)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	return list
}

func (i *informer) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// Without the informer's options the list is never stale, so an object that it lacks is really absent.
	list := i.newList()
	err := i.client.List(ctx, list, new(i.scope))
	if err != nil {
		i.setError(err)
	}
	return list, err
}

func (i *informer) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	// The informer has taken in a list by now.
	i.setError(nil)
	scope := i.scope
	scope.Raw = &options
	return i.client.Watch(ctx, i.newList(), &scope)
}

func (i *informer) decode(item any) (any, error) {
	if raw, ok := item.(*unstructured.Unstructured); ok {
		typed, err := i.client.Scheme().New(i.kind)
		if err != nil {
			return nil, err
		}
		stored.Decode(raw, typed.(client.Object))
		item = typed
	}
	if object, ok := item.(client.Object); ok {
		object.SetManagedFields(nil)
	}
	return item, nil
}

func (i *informer) setError(err error) {
	i.mutex.Lock()
	changed := fmt.Sprint(err) != fmt.Sprint(i.err)
	if changed && i.err == nil {
		close(i.failed)
	} else if changed && err == nil {
		i.failed = make(chan struct{})
	}
	i.err = err
	i.mutex.Unlock()
	if changed {
		i.stateChanged()
	}
}

// ready waits for the first list, and returns why the objects cannot be read now.
func (i *informer) ready(ctx context.Context) error {
	for {
		i.mutex.Lock()
		err, failed := i.err, i.failed
		i.mutex.Unlock()
		if err != nil || i.HasSynced() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-failed:
		case <-i.HasSyncedChecker().Done():
		}
	}
}
