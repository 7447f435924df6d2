package localcluster

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// OperatorUser is the name under which the operator's requests are audited.
const OperatorUser = "system:serviceaccount:" + cluster.OperatorNamespace + ":" + cluster.OperatorServiceAccount

// OperatorConfig connects as the operator, with only the RBAC that the project ships.
func (c *Cluster) OperatorConfig(ctx context.Context) (*rest.Config, error) {
	return c.ServiceAccountConfig(ctx, cluster.OperatorNamespace, cluster.OperatorServiceAccount)
}

// ServiceAccountConfig connects as an existing ServiceAccount.
func (c *Cluster) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.CopyConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves config among the cluster's files and returns the path.
func (c *Cluster) WriteKubeconfig(name string, config *rest.Config) (string, error) {
	path := c.path(name + ".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "local",
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
	}, path)
}

// OC runs the real oc as the administrator and returns what it printed.
func (c *Cluster) OC(ctx context.Context, args ...string) (string, error) {
	oc, err := process.Tool("oc")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, oc, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.Dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("oc %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), nil
}
