package groups

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
)

// Nodes gives all groups one index of the cached Nodes, which is made again only after a change.
type Nodes struct {
	cache    cache.Cache
	changed  atomic.Bool
	onChange atomic.Pointer[NodeHandler]

	mutex sync.Mutex
	index *node.Index
}

// NodeHandler gets nil as before for a new Node, and as after for a deleted one.
type NodeHandler func(before, after *corev1.Node)

// NewNodes follows the cache's Nodes.
func NewNodes(ctx context.Context, c cache.Cache) (*Nodes, error) {
	informer, err := c.GetInformer(ctx, &corev1.Node{}, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	n := &Nodes{cache: c}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(added any) { n.handle(nil, added) }, UpdateFunc: n.handle, DeleteFunc: func(deleted any) { n.handle(deleted, nil) },
	})
	return n, err
}

// OnChange sets the one handler. By the time that it is called, Index shows the change.
func (n *Nodes) OnChange(handler NodeHandler) { n.onChange.Store(&handler) }

func (n *Nodes) handle(old, current any) {
	n.changed.Store(true)
	if tombstone, ok := old.(toolscache.DeletedFinalStateUnknown); ok {
		old = tombstone.Obj
	}
	before, _ := old.(*corev1.Node)
	after, _ := current.(*corev1.Node)
	if handler := n.onChange.Load(); handler != nil {
		(*handler)(before, after)
	}
}

// Index returns the Nodes as they were last seen.
func (n *Nodes) Index(ctx context.Context) (*node.Index, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.changed.Swap(false) || n.index == nil {
		var nodes corev1.NodeList
		if err := n.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
			n.index = nil
			return nil, err
		}
		n.index = node.NewIndex(nodes.Items)
	}
	return n.index, nil
}
