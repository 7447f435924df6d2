package member

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
)

// moveAddons does the part of an upgrade, or of a change of the registry, that needs kubeadm. It waits to be told by the group's
// status, so that it never undoes an upgrade by hand.
func (c *controlPlane) moveAddons(ctx context.Context, api client.Client, settings *kubeadm.Settings) error {
	var group v1alpha1.StatefulNodeGroup
	if err := api.Get(ctx, client.ObjectKey{Name: c.assigned.Group}, &group); meta.IsNoMatchError(err) {
		return nil // The operator is not installed yet.
	} else if err != nil {
		return client.IgnoreNotFound(err)
	}
	upgrade, applied := group.Status.Upgrade, group.Status.ControlPlane
	switch {
	case upgrade != nil && upgrade.Stage == v1alpha1.StageAddons && upgrade.To == c.Version && settings.KubernetesVersion != c.Version:
		return c.finishUpgrade(ctx, api)
	case upgrade != nil || applied == nil || len(applied.OutdatedInstanceIDs) == 0:
		return nil
	}
	var proxy appsv1.DaemonSet
	if err := api.Get(ctx, kubeadm.KubeProxy.Name(), &proxy); err != nil {
		return client.IgnoreNotFound(err)
	}
	repository := cmp.Or(settings.ImageRepository, "registry.k8s.io")
	if strings.HasPrefix(proxy.Spec.Template.Spec.Containers[0].Image, repository+"/") {
		return nil
	}
	return c.inTurn(ctx, api, func(ctx context.Context) error { return c.applyAddons(ctx, api, settings.KubernetesVersion) })
}

// finishUpgrade moves kubeadm's config last, since that says that it is done.
func (c *controlPlane) finishUpgrade(ctx context.Context, api client.Client) error {
	// List the Nodes, since the cluster may have masters outside the group.
	var nodes corev1.NodeList
	if err := api.List(ctx, &nodes, client.HasLabels{"node-role.kubernetes.io/control-plane"}); err != nil {
		return err
	}
	if i := slices.IndexFunc(nodes.Items, func(n corev1.Node) bool { return n.Status.NodeInfo.KubeletVersion != c.Version }); i >= 0 {
		return fmt.Errorf("the add-ons move to %s once Node %s has it too, or is gone", c.Version, nodes.Items[i].Name)
	}
	return c.inTurn(ctx, api, func(ctx context.Context) error {
		if err := c.applyAddons(ctx, api, c.Version); err != nil {
			return err
		}
		return c.phases(ctx, "upload-config kubelet", "upload-config kubeadm")
	})
}

// applyAddons keeps kube-proxy's config. An add-on without its ConfigMap is one that the admin has replaced.
func (c *controlPlane) applyAddons(ctx context.Context, api client.Client, version string) error {
	var phases []string
	for _, addon := range []string{"kube-proxy", "coredns"} {
		err := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: addon}, &corev1.ConfigMap{})
		if client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil {
			phases = append(phases, "addon "+addon)
		}
	}
	sources := []kubeadm.Source{kubeadm.Cluster, kubeadm.Kubelet}
	if slices.Contains(phases, "addon kube-proxy") {
		sources = append(sources, kubeadm.KubeProxy)
	}
	shared, err := c.readSettings(ctx, c.ownServer(), sources...)
	if err != nil {
		return err
	}
	if err := c.writeKubeadmConfig(shared, version); err != nil {
		return err
	}
	return c.phases(ctx, phases...)
}
