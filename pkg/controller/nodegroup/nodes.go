package nodegroup

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// These list the keys that we set on a Node, so that we remove those and no others.
const labelsAnnotation, taintsAnnotation = "clustercloud.io/labels", "clustercloud.io/taints"

// OwnAnnotations returns those of a Node's annotations that the cache must keep.
func OwnAnnotations(node *corev1.Node) map[string]string {
	var own map[string]string
	for _, key := range []string{labelsAnnotation, taintsAnnotation, drain.Annotation} {
		if value, found := node.Annotations[key]; found {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

// nodeMatters passes a Node that may be new to a group, and real changes to one that is in a group.
// So a heartbeat causes no pass, nor does any Node while there is no group.
func (r *Reconciler) nodeMatters() predicate.Predicate {
	inGroup := func(node client.Object) bool { return node.GetLabels()[v1alpha1.NodeGroupLabel] != "" }
	anyGroup := func() bool {
		var groups v1alpha1.NodeGroupList
		return r.Client.List(context.Background(), &groups, client.Limit(1), client.UnsafeDisableDeepCopy) != nil || len(groups.Items) > 0
	}
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return anyGroup() },
		DeleteFunc: func(e event.DeleteEvent) bool { return inGroup(e.Object) },
		UpdateFunc: func(e event.UpdateEvent) bool {
			before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
			if !inGroup(before) {
				return before.Spec.ProviderID != after.Spec.ProviderID && anyGroup()
			}
			return provider.Usable(before) != provider.Usable(after) || !maps.Equal(before.Labels, after.Labels) || !equality.Semantic.DeepEqual(before.Spec, after.Spec)
		},
	}
}

func (g *group) ownNodes() (nodes []*corev1.Node) {
	for _, instance := range g.state.Instances {
		nodes = append(nodes, g.nodes.Of(instance)...)
	}
	return nodes
}

func (g *group) nodeStates() map[string]provider.Node {
	states := map[string]provider.Node{}
	for _, instance := range g.state.Instances {
		if nodes := g.nodes.Of(instance); len(nodes) > 0 {
			states[instance.ID] = provider.Node{
				Name:     nodes[0].Name,
				Ready:    slices.ContainsFunc(nodes, provider.Usable),
				Retiring: slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Annotations[drain.Annotation] != "" }),
			}
		}
	}
	return states
}

// keepNodes gives the Nodes that stay their labels and taints, and ends a drain that is no longer needed.
func (g *group) keepNodes(ctx context.Context, retiring []provider.Retirement) {
	leaving := map[string]bool{}
	for _, retirement := range retiring {
		leaving[retirement.InstanceID] = true
	}
	valid := len(provider.Validate(g.Object)) == 0
	for _, instance := range g.state.Instances {
		for _, node := range g.nodes.Of(instance) {
			switch {
			case leaving[instance.ID] || g.Deleting():
			case node.Annotations[drain.Annotation] != "":
				g.Fail(g.Drainer(ctx).Cancel(ctx, node))
			case valid:
				g.Fail(g.dress(ctx, node))
			}
		}
	}
}

func (g *group) dress(ctx context.Context, node *corev1.Node) error {
	changed := dressed(node, provider.Labels(g.Object), provider.Taints(g.Object))
	if equality.Semantic.DeepEqual(changed, node) {
		return nil
	}
	return g.Gate(ctx)("set the labels and taints of Node "+node.Name, func() error {
		// The patch replaces the whole list of taints, so it must not be made on an old one.
		return g.Client.Patch(ctx, changed, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
	})
}

// dressed returns a copy of node with the labels and taints, and without those that we set earlier.
func dressed(node *corev1.Node, labels map[string]string, taints []corev1.Taint) *corev1.Node {
	node = node.DeepCopy()
	for key := range strings.SplitSeq(node.Annotations[labelsAnnotation], ",") {
		delete(node.Labels, key)
	}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, labelsAnnotation, strings.Join(slices.Sorted(maps.Keys(labels)), ","))

	name := func(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }
	same := func(a corev1.Taint) func(corev1.Taint) bool {
		return func(b corev1.Taint) bool { return name(a) == name(b) && a.Value == b.Value }
	}
	var names []string
	for _, taint := range taints {
		names = append(names, name(taint))
	}
	ours := append(strings.Split(node.Annotations[taintsAnnotation], ","), names...)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(ours, name(taint)) && !slices.ContainsFunc(taints, same(taint))
	})
	for _, taint := range taints {
		if !slices.ContainsFunc(node.Spec.Taints, same(taint)) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	if node.Annotations[taintsAnnotation] = strings.Join(names, ","); len(names) == 0 {
		delete(node.Annotations, taintsAnnotation)
	}
	return node
}
