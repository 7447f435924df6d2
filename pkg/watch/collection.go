package watch

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Collection is all objects of one cluster-scoped kind. They are shared, so copy one before changing it.
type Collection[Object client.Object] struct {
	informer *informer

	mutex sync.Mutex
	// onState are called when the kind turns readable or unreadable.
	onState []func()
}

// All follows every object of the example's kind until ctx ends.
func All[Object client.Object](ctx context.Context, c client.WithWatch, example Object) (*Collection[Object], error) {
	kind, err := c.GroupVersionKindFor(example)
	if err != nil {
		return nil, err
	}
	all := &Collection[Object]{}
	all.informer = newInformer(c, kind, client.ListOptions{}, func() {
		all.mutex.Lock()
		defer all.mutex.Unlock()
		for _, wake := range all.onState {
			wake()
		}
	})
	go all.informer.run(ctx)
	return all, nil
}

// List returns the objects by name. Without the CRD there are none.
func (c *Collection[Object]) List(ctx context.Context) (objects []Object, err error) {
	if err := c.informer.ready(ctx); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, item := range c.informer.GetStore().List() {
		objects = append(objects, item.(Object))
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects, nil
}

// Get returns the object as it was last seen.
func (c *Collection[Object]) Get(name string) (object Object, found bool) {
	item, _, _ := c.informer.GetStore().GetByKey(name) // This store never fails.
	object, found = item.(Object)
	return object, found
}

// OnChange calls wake with the name of each object, and of each that comes, goes, or changes in its spec or annotations.
func (c *Collection[Object]) OnChange(wake func(name string)) error {
	always := func(item any) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(item) // Every item has metadata.
		wake(name)
	}
	_, err := c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: always, DeleteFunc: always, UpdateFunc: func(old, item any) {
		before, after := old.(Object), item.(Object)
		if before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
			!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
			always(item)
		}
	}})
	return err
}

// Source enqueues one request for any such change, and when the kind turns readable or unreadable.
func (c *Collection[Object]) Source(request reconcile.Request) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		c.mutex.Lock()
		c.onState = append(c.onState, func() { queue.Add(request) })
		c.mutex.Unlock()
		return c.OnChange(func(string) { queue.Add(request) })
	})
}
