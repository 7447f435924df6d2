package lab

import (
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
fileCheckFrequency: 2s
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
`

// StartControlPlane runs an empty cluster's servers at Address, outside any node.
// There is no kube-proxy, so no Service address works.
func StartControlPlane(t *testing.T) *localcluster.Cluster {
	t.Helper()
	c, err := localcluster.Start(t.Context(), localcluster.Options{Empty: true, Controllers: true, Address: Address,
		APIServerArgs: []string{"--enable-admission-plugins=NodeRestriction", "--kubelet-preferred-address-types=InternalIP"}})
	must.Succeed(t, err)
	t.Cleanup(c.Stop)
	return c
}

// Join starts the node's kubelet as a member of the cluster, with a node's rights and no more.
// A file in /etc/kubernetes/manifests becomes a static Pod.
func (n *Node) Join(t *testing.T, c *localcluster.Cluster, kubeletArgs ...string) {
	t.Helper()
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	must.Succeed(t, err)
	for _, user := range kubeconfig.AuthInfos {
		user.Impersonate, user.ImpersonateGroups = "system:node:"+n.Name, []string{"system:nodes"}
	}
	text, err := clientcmd.Write(*kubeconfig)
	must.Succeed(t, err)
	n.WriteFile(t, "/etc/kubernetes/kubelet.conf", text)
	n.WriteFile(t, "/etc/kubelet.yaml", []byte(kubeletConfig))
	must.Succeed(t, os.MkdirAll(n.Path("/etc/kubernetes/manifests"), 0o755))
	n.StartKubelet(t, append([]string{"--config=/etc/kubelet.yaml", "--kubeconfig=/etc/kubernetes/kubelet.conf", "--node-ip=" + n.IP}, kubeletArgs...)...)
}
