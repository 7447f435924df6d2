package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	kubernetesDir = "/etc/kubernetes"
	etcdClient    = "apiserver-etcd-client"
	apiServer     = "kube-apiserver"
	// kubeletClient is a link to a file with a certificate and its key.
	kubeletClient = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// certificateFiles are kubeadm's, by the static Pod that must restart to use them. etcd reads its own for each connection.
var certificateFiles = map[string][]string{
	apiServer: {
		"pki/apiserver.crt", "pki/apiserver-kubelet-client.crt", "pki/front-proxy-client.crt", "pki/" + etcdClient + ".crt",
	},
	"kube-controller-manager": {"controller-manager.conf"},
	"kube-scheduler":          {"scheduler.conf"},
	"": {
		"admin.conf", "super-admin.conf", "kubelet.conf", "pki/etcd/server.crt", "pki/etcd/peer.crt", "pki/etcd/healthcheck-client.crt",
	},
}

// renewCertificates renews each that has less than a third of its time left. `kubeadm certs renew` would write a key and its
// certificate in place, and a power cut between the two leaves a master that cannot start.
func (c *controlPlane) renewCertificates(ctx context.Context, validity time.Duration) (err error) {
	for _, files := range certificateFiles {
		for _, file := range files {
			if problem := c.renewFile(path.Join(kubernetesDir, file), validity); problem != nil && !errors.Is(problem, os.ErrNotExist) {
				err = errors.Join(err, fmt.Errorf("renewing %s: %w", file, problem))
			}
		}
	}
	if c.ExternalEtcd {
		err = errors.Join(err, c.fetchEtcdClient(ctx))
	}
	return errors.Join(err, c.reviveKubelet(validity))
}

// reviveKubelet is for a machine that was off when its kubelet should have rotated its certificate. Such a kubelet does not start,
// and so neither does the API server from which it would get another.
func (c *controlPlane) reviveKubelet(validity time.Duration) error {
	file, err := filepath.EvalSymlinks(c.path(kubeletClient))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	text, readErr := os.ReadFile(file)
	old := pki.Parse(string(text))
	if err != nil || readErr != nil || old == nil || time.Now().Before(old.NotAfter) {
		return cmp.Or(err, readErr)
	}
	renewed, err := c.renew(text, validity)
	if err != nil || renewed == nil {
		return err
	}
	c.say("renewing the kubelet's certificate, which has expired")
	_, key := pem.Decode(text)
	return c.write(strings.TrimPrefix(file, c.Root), string(renewed)+string(key))
}

func (c *controlPlane) renewFile(file string, validity time.Duration) error {
	text, err := os.ReadFile(c.path(file))
	if err != nil {
		return err
	}
	var renewed []byte
	if path.Ext(file) == ".crt" {
		renewed, err = c.renew(text, validity)
	} else {
		renewed, err = c.renewKubeconfig(text, validity)
	}
	if err != nil || renewed == nil {
		return err
	}
	c.say("renewing %s", file)
	return c.write(file, string(renewed))
}

// renew returns nil for a certificate that is not due, or not from a CA whose key this machine has.
func (c *controlPlane) renew(text []byte, validity time.Duration) ([]byte, error) {
	old, authorities := pki.Parse(string(text)), pki.Keys(c.pki)
	if old == nil || time.Until(old.NotAfter) > validity/3 {
		return nil, nil
	}
	for _, ca := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		if authorities[ca+".key"] != "" && authorities.Signed(ca, old) {
			return authorities.Renew(ca, old, time.Now().Add(validity))
		}
	}
	return nil, nil
}

func (c *controlPlane) renewKubeconfig(text []byte, validity time.Duration) ([]byte, error) {
	config, err := clientcmd.Load(text)
	if err != nil {
		return nil, err
	}
	for _, user := range config.AuthInfos {
		if renewed, err := c.renew(user.ClientCertificateData, validity); err != nil {
			return nil, err
		} else if renewed != nil {
			user.ClientCertificateData = renewed
			return clientcmd.Write(*config)
		}
	}
	return nil, nil
}

// fetchEtcdClient takes the stored certificate for an external etcd once that has been renewed.
func (c *controlPlane) fetchEtcdClient(ctx context.Context) error {
	held := pki.Parse(c.pki[etcdClient+".crt"])
	if held != nil && time.Until(held.NotAfter) > stateful.RenewClientsWithin {
		return nil
	}
	certificate, err := c.Cloud.Secret(ctx, path.Join(c.KeysPath, etcdClient+".crt"))
	if err != nil || !isLater(pki.Parse(certificate), held) {
		return err
	}
	key, err := c.Cloud.Secret(ctx, path.Join(c.KeysPath, etcdClient+".key"))
	if err != nil {
		return err
	}
	if _, err := tls.X509KeyPair([]byte(certificate), []byte(key)); err != nil {
		return fmt.Errorf("the stored %s.crt and its key: %w", etcdClient, err)
	}
	c.say("taking the renewed %s.crt", etcdClient)
	// The certificate goes last, since it says that this is done.
	if err := c.write(path.Join(pkiDir, etcdClient+".key"), key); err != nil {
		return err
	}
	return c.write(path.Join(pkiDir, etcdClient+".crt"), certificate)
}

// reportEtcdClient tells the operator which copy this machine has.
func (c *controlPlane) reportEtcdClient(ctx context.Context, api client.Client) error {
	held := pki.Parse(c.pki[etcdClient+".crt"])
	if held == nil {
		return nil
	}
	return c.annotateNode(ctx, api, stateful.EtcdClientAnnotation, held.NotAfter.UTC().Format(time.RFC3339))
}

func isLater(a, b *x509.Certificate) bool {
	return a != nil && (b == nil || a.NotAfter.After(b.NotAfter))
}

// restartComponents restarts each static Pod that has a certificate which is newer than its manifest.
func (c *controlPlane) restartComponents(ctx context.Context, validity time.Duration) (err error) {
	for _, component := range []string{"kube-controller-manager", "kube-scheduler"} {
		if !c.renewedAt(component).IsZero() {
			err = errors.Join(err, c.restart(component))
		}
	}
	renewed := c.renewedAt(apiServer)
	switch {
	case renewed.IsZero():
		return err
	case time.Since(renewed) > validity/6, c.ready(ctx) != nil:
		// Restart without waiting for a turn: the old certificate ends soon, or this API server is down anyway.
		return errors.Join(err, c.restart(apiServer))
	}
	return errors.Join(err, c.restartInTurn(ctx))
}

func manifestOf(component string) string {
	return path.Join(kubernetesDir, "manifests", component+".yaml")
}

// renewedAt is zero unless the component has yet to restart for a certificate.
func (c *controlPlane) renewedAt(component string) time.Time {
	manifest, err := os.Stat(c.path(manifestOf(component)))
	if err != nil {
		return time.Time{}
	}
	for _, file := range certificateFiles[component] {
		if info, err := os.Stat(c.path(kubernetesDir, file)); err == nil && info.ModTime().After(manifest.ModTime()) {
			return info.ModTime()
		}
	}
	return time.Time{}
}

const restartedAnnotation = "clustercloud.io/restarted-at"

// restart has the kubelet do it, by a change to the manifest.
func (c *controlPlane) restart(component string) error {
	var pod unstructured.Unstructured
	text, err := os.ReadFile(c.path(manifestOf(component)))
	if err == nil {
		err = yaml.Unmarshal(text, &pod)
	}
	if err != nil {
		return err
	}
	pod.SetAnnotations(labels.Merge(pod.GetAnnotations(), labels.Set{restartedAnnotation: time.Now().UTC().Format(time.RFC3339Nano)}))
	text, err = yaml.Marshal(&pod)
	if err != nil {
		return err
	}
	c.say("restarting %s", component)
	return c.write(manifestOf(component), string(text))
}

func (c *controlPlane) restartInTurn(ctx context.Context) error {
	api, err := c.api()
	if err != nil {
		return err
	}
	var pods corev1.PodList
	if err := api.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"component": apiServer}); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if !node.PodReady(&pod) {
			return fmt.Errorf("the API server restarts once Pod %s is ready", pod.Name)
		}
	}
	return c.inTurn(ctx, api, func(ctx context.Context) error {
		if err := c.restart(apiServer); err != nil {
			return err
		}
		err := c.await(ctx, func() error {
			if c.ready(ctx) == nil {
				return errors.New("the API server has not stopped yet")
			}
			return nil
		})
		if err != nil {
			return err
		}
		return c.await(ctx, func() error { return c.ready(ctx) })
	})
}

func (c *controlPlane) ready(ctx context.Context) error {
	_, err := c.get(ctx, c.ownServer(), "/readyz")
	return err
}
