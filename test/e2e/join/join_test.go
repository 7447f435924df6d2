//go:build e2e

// Package join has real kubeadm and a real kubelet join a cluster with a NodeGroup's built-in user data.
package join

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	configv1 "github.com/openshift/api/config/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestMain(m *testing.M) { lab.Main(m) }

// startControlPlane has what `kubeadm init` leaves for a joining node, and no right for any token but ours.
func startControlPlane(t *testing.T) *localcluster.Cluster {
	key := must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	caFile, keyFile := filepath.Join(t.TempDir(), "ca.crt"), filepath.Join(t.TempDir(), "ca.key")
	must.Do(cert.WriteCert(caFile, must.Get(cert.EncodeCertificates(must.Get(cert.NewSelfSignedCACert(cert.Config{CommonName: "nodes"}, key))))))
	must.Do(keyutil.WriteKey(keyFile, must.Get(keyutil.MarshalPrivateKeyToPEM(key))))
	c := must.Get(localcluster.Start(t.Context(), localcluster.Options{
		Controllers: true, Address: lab.Address,
		APIServerArgs:         []string{"--enable-bootstrap-token-auth", "--client-ca-file=" + caFile, "--enable-admission-plugins=NodeRestriction"},
		ControllerManagerArgs: []string{"--cluster-signing-cert-file=" + caFile, "--cluster-signing-key-file=" + keyFile},
	}))
	t.Cleanup(c.Stop)
	for name, data := range map[string]cluster.Data{
		"kubeadm-config": {"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.0\n"},
		"kubelet-config": {"kubelet": "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nserverTLSBootstrap: true\nresolvConf: \"\"\n"},
	} {
		must.Do(c.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}, Data: data}))
	}
	must.Do(c.SetInfrastructure(t.Context(), &configv1.Infrastructure{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{cluster.StandaloneAnnotation: "true"}},
		Status: configv1.InfrastructureStatus{
			InfrastructureName: "lab", APIServerInternalURL: c.Config.Host, ControlPlaneTopology: configv1.SingleReplicaTopologyMode,
			PlatformStatus: &configv1.PlatformStatus{Type: configv1.AWSPlatformType, AWS: &configv1.AWSPlatformStatus{Region: awssim.Region}},
		},
	}))
	return c
}

// boot does what cloud-init and systemd would with the user data.
func boot(t *testing.T, instance awssim.Instance, userData string) {
	host, _, _ := strings.Cut(instance.PrivateDNSName, ".")
	var config struct {
		Files  []struct{ Path, Encoding, Content string } `json:"write_files"`
		RunCmd [][]string
	}
	jinja := strings.NewReplacer("{{ v1.local_hostname }}", host, "{{ v1.availability_zone }}", instance.Zone, "{{ v1.instance_id }}", instance.ID)
	must.Do(yaml.Unmarshal([]byte(jinja.Replace(userData)), &config))

	node := lab.StartNode(t, host, instance.PrivateIP)
	for _, file := range config.Files {
		if file.Encoding == "b64" {
			file.Content = string(must.Get(base64.StdEncoding.DecodeString(file.Content)))
		}
		node.Run(t, "sh", "-c", `mkdir -p "${0%/*}" && printf %s "$1" >"$0"`, file.Path, file.Content)
	}
	var output strings.Builder
	join := node.Command(t.Context(), append(config.RunCmd[0], "--ignore-preflight-errors=all")...)
	join.Stdout, join.Stderr = &output, &output
	must.Do(join.Start())
	var flags []byte
	if process.Await(t.Context(), func() (err error) {
		flags, err = os.ReadFile(node.Path("/var/lib/kubelet/kubeadm-flags.env"))
		return err
	}) == nil {
		node.StartKubelet(t, append(strings.Fields(strings.Split(string(flags), `"`)[1]), "--node-ip="+instance.PrivateIP, "--config=/var/lib/kubelet/config.yaml",
			"--kubeconfig=/etc/kubernetes/kubelet.conf", "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf")...)
	}
	if err := join.Wait(); err != nil {
		t.Fatalf("kubeadm join: %v\n%s", err, &output)
	}
}

func TestAMachineJoinsWithTheBuiltInUserDataAndGetsBothCertificates(t *testing.T) {
	ctx, c := t.Context(), startControlPlane(t)
	sim := must.Get(awssim.Start(ctx, must.Get(process.Tool("moto_server"))))
	defer sim.Stop()
	group := must.Get(sim.CreateNetwork(ctx, "lab")).NodeGroup("batch", 1, 1)
	group.Spec.Labels = map[string]v1alpha1.LabelValue{"team": "batch", "node-role.kubernetes.io/batch": "yes"}
	group.Spec.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}}
	must.Do(c.Client.Create(ctx, group))
	operator := must.Get(process.Start(filepath.Join(c.Dir, "operator.log"), sim.Env(), must.Get(process.Operator()), "start", "--apiserver-url-file=",
		"--metrics-bind-address=0", "--health-addr=0", "--kubeconfig="+must.Get(c.WriteKubeconfig("operator", must.Get(c.OperatorConfig(ctx))))))
	defer operator.Kill()

	var instances []awssim.Instance
	must.Do(operator.Await(ctx, func() (err error) {
		if instances, err = sim.Instances(ctx, "Name", "lab-batch"); len(instances) == 0 {
			return errors.Join(err, errors.New("no instance"))
		}
		return err
	}))
	attribute := must.Get(sim.EC2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &instances[0].ID, Attribute: "userData"}))
	boot(t, instances[0], string(must.Get(base64.StdEncoding.DecodeString(*attribute.UserData.Value))))

	must.Do(operator.Await(ctx, func() error {
		var node corev1.Node
		var requests certificatesv1.CertificateSigningRequestList
		if err := errors.Join(c.Client.Get(ctx, client.ObjectKey{Name: instances[0].PrivateDNSName}, &node), c.Client.List(ctx, &requests)); err != nil {
			return err
		}
		if node.Spec.ProviderID != instances[0].ProviderID() || node.Labels["team"] != "batch" || node.Labels["node-role.kubernetes.io/batch"] != "yes" ||
			!slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "dedicated" }) {
			return fmt.Errorf("the Node has labels %v and spec %+v", node.Labels, node.Spec)
		}
		issued := map[string]bool{}
		for _, request := range requests.Items {
			if len(request.Status.Certificate) > 0 && request.Status.Conditions[0].Reason == "InstanceVerified" {
				issued[request.Spec.SignerName] = true
			}
		}
		if len(issued) != 2 {
			return fmt.Errorf("certificates were issued by %v", issued)
		}
		return nil
	}))
}
