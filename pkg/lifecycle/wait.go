package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

var flannelKey = client.ObjectKey{Namespace: "kube-flannel", Name: "kube-flannel-ds"}

// pollNodes says where each machine is that is not a Ready Node yet. It goes by the cluster's groups, which may differ from the file's.
func (c *creation) pollNodes(ctx context.Context, api client.Client) ([]string, error) {
	var listed corev1.NodeList
	var masters v1alpha1.StatefulNodeGroup
	if err := cmp.Or(api.List(ctx, &listed), api.Get(ctx, client.ObjectKey{Name: mastersName}, &masters)); err != nil {
		return c.apiTrouble(ctx, err)
	}
	nodes := node.NewIndex(listed.Items)
	waits, err := c.pollMasters(ctx, &masters, nodes)
	if err != nil {
		return nil, err
	}
	for _, wanted := range c.groups.Workers {
		var group v1alpha1.NodeGroup
		if err := api.Get(ctx, client.ObjectKeyFromObject(wanted), &group); err != nil {
			return c.apiTrouble(ctx, err)
		}
		more, err := c.pollWorkers(ctx, &group, nodes)
		if err != nil {
			return nil, err
		}
		waits = append(waits, more...)
	}
	// A Node is Ready as soon as Flannel's config is on it, whether or not its daemon runs.
	var flannel appsv1.DaemonSet
	if err := api.Get(ctx, flannelKey, &flannel); client.IgnoreNotFound(err) != nil {
		return c.apiTrouble(ctx, err)
	}
	if missing := flannel.Status.NumberUnavailable; missing > 0 && len(waits) == 0 {
		waits = append(waits, fmt.Sprintf("Flannel does not run on %d Nodes: see the pods in the namespace %s", missing, flannelKey.Namespace))
	}
	return waits, nil
}

// pollMasters takes nil for both while the API does not answer.
func (c *creation) pollMasters(ctx context.Context, stored *v1alpha1.StatefulNodeGroup, nodes *node.Index) (waits []string, _ error) {
	group := cmp.Or(stored, c.groups.Masters)
	from := stateful.Sources{Inputs: cluster.Files{}, Facts: c.facts, Provider: c.cloud, Now: time.Now()}
	observed, _, err := stateful.Observe(ctx, from, group)
	if err != nil {
		return nil, err
	}
	for _, m := range observed.Members {
		name, stage := "master "+m.Name, ""
		if m.Instance != nil {
			name += " (" + m.Instance.ID + ")"
		}
		switch {
		case m.Instance == nil && m.LaunchFailure != nil:
			stage = "has no machine: " + m.LaunchFailure.Message
		case m.Instance == nil:
			stage = "has no machine yet"
		case m.Instance.Outdated && !m.Attached && !c.adopted:
			stage = "was launched from an earlier version of the file: if it is stuck, terminate it to get one from this"
		case !m.Attached:
			stage = "has not taken its volume and address: it boots, or downloads its programs"
		case nodes == nil:
			stage = "has its volume and address, and starts the control plane"
		default:
			stage = cmp.Or(c.stageOf(*m.Instance, nodes), healthOf(group, m.Name))
		}
		if stage != "" {
			waits = append(waits, name+" "+stage)
		}
	}
	return waits, nil
}

// healthOf is the operator's word, since a master's Node can be Ready before its etcd has a vote.
func healthOf(group *v1alpha1.StatefulNodeGroup, member string) string {
	i := slices.IndexFunc(group.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == member })
	if i < 0 {
		ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady)
		if ready != nil {
			return "has not been checked by the operator: " + ready.Message
		}
		return "has not been checked by the operator"
	}
	if status := group.Status.Members[i]; !status.Healthy {
		return "is not healthy: " + status.Message
	}
	return ""
}

// stageOf is empty for a machine that has arrived.
func (c *creation) stageOf(machine provider.Instance, nodes *node.Index) string {
	found := nodes.Of(machine)
	switch {
	case len(found) == 0:
		return "is not a Node yet"
	case node.HasTaint(found[0], cluster.UninitializedTaint):
		return "is Node " + found[0].Name + ", which the CCM has not initialised"
	case cluster.NodeReady(found[0]), c.cluster.Spec.Network.Plugin == v1alpha1.PluginNone:
		return ""
	}
	stage := "is Node " + found[0].Name + ", which is not Ready"
	for _, condition := range found[0].Status.Conditions {
		if condition.Type == corev1.NodeReady {
			stage += ": " + condition.Message
		}
	}
	return stage
}

// pollWorkers is content with the group's least size. It replaces a machine that spent its time to join before there was
// an operator to let it in, as after --wait=false: the operator cannot tell such a group from another cluster's.
func (c *creation) pollWorkers(ctx context.Context, group *v1alpha1.NodeGroup, nodes *node.Index) (waits []string, _ error) {
	cloud, err := c.cloud.Observe(ctx, group, nil, time.Now())
	if err != nil {
		return nil, err
	}
	state := cloud.State()
	missing, _ := group.Bounds()
	var late []string
	for _, machine := range state.Instances {
		if stage := c.stageOf(machine, nodes); stage == "" {
			missing--
		} else {
			waits = append(waits, fmt.Sprintf("worker %s of NodeGroup %s %s", machine.ID, group.Name, stage))
		}
		launched := machine.LaunchedAt
		if len(nodes.Of(machine)) == 0 && !state.External && state.Record.Claim == (provider.Claim{}) &&
			!launched.IsZero() && launched.Before(group.CreationTimestamp.Time) && time.Since(launched) > group.JoinTimeout() {
			late = append(late, machine.ID)
		}
	}
	if missing <= 0 {
		return nil, nil
	}
	if len(late) > 0 {
		return waits, cloud.Terminate(ctx, c.change, late, true)
	}
	if len(waits) < int(missing) {
		wait := "NodeGroup " + group.Name + " lacks machines"
		if cause := cmp.Or(state.LaunchFailure, state.Conflict, cmp.Or(state.Problems...)); cause != nil {
			wait += ": " + cause.Message
		}
		waits = append(waits, wait)
	}
	return waits, nil
}

// hints are for a timeout: the pods that do not start, and where to look.
func (c *creation) hints(ctx context.Context, api client.Client) (hints []string) {
	var pods corev1.PodList
	if err := api.List(ctx, &pods, client.Limit(500)); err != nil {
		reach := "The API is private: run this from the VPC, or from a network that is routed to it and is in api.allowedCIDRs."
		if c.cluster.Spec.API.Scheme == v1alpha1.SchemeInternetFacing {
			reach = "This computer's public address must be in api.allowedCIDRs."
		}
		hints = append(hints, reach)
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" && len(hints) < 10 {
				hints = append(hints, fmt.Sprintf("pod %s/%s on Node %s: %s: %s", pod.Namespace, pod.Name, pod.Spec.NodeName, waiting.Reason,
					waiting.Message))
			}
		}
	}
	return append(hints, "A machine says more in `aws ec2 get-console-output --latest --instance-id ID`, "+
		"and in `journalctl -u cluster-member -u cluster-join`.")
}
