package member

import (
	"context"
	"fmt"
	"os"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// api reaches this machine's own API server.
func (c *controlPlane) api() (client.Client, error) {
	return client.New(&rest.Config{Host: "https://" + c.ownServer()}, client.Options{Scheme: cluster.Scheme, HTTPClient: c.admin})
}

var runtimeFlag = regexp.MustCompile(`--container-runtime-endpoint=([^\s"]+)`)

// completeCluster writes what every master needs, and kubeadm writes only in phases that the first one runs.
func (c *controlPlane) completeCluster(ctx context.Context) error {
	api, err := c.api()
	if err != nil {
		return err
	}
	// Since its patches of 2026, kubeadm's certificate for this user is in no group that has rights.
	err = api.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:apiserver-kubelet-client"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "kube-apiserver-kubelet-client"}},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	// `kubeadm upgrade` looks for this before 1.34.
	flags, err := os.ReadFile(c.path("/var/lib/kubelet/kubeadm-flags.env"))
	if found := runtimeFlag.FindSubmatch(flags); found != nil {
		return c.annotateNode(ctx, api, "kubeadm.alpha.kubernetes.io/cri-socket", string(found[1]))
	}
	return err
}

func (c *controlPlane) annotateNode(ctx context.Context, api client.Client, key, value string) error {
	var node corev1.Node
	if err := api.Get(ctx, client.ObjectKey{Name: c.assigned.NodeName}, &node); err != nil || node.Annotations[key] == value {
		return err
	}
	return api.Patch(ctx, &node, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)))
}
