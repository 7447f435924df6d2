package clusters

import (
	"bytes"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/lifecycle"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	provideraws "github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/machines"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

var operatorKey = client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: cluster.OperatorDeployment}

// startAPIServer stands in for the masters, with the CA that create has stored. No operator runs, so the test plays its part.
func (s *site) startAPIServer() *localcluster.Cluster {
	keys, dir, host := pki.Keys{}, s.TempDir(), sim.Listeners()[0].DNSName
	for _, name := range []string{"ca.crt", "ca.key"} {
		input := &ssm.GetParameterInput{Name: new("/clustercloud/" + s.name + "/" + name), WithDecryption: new(true)}
		keys[name] = *must.Get(ssm.NewFromConfig(sim.AdminConfig()).GetParameter(s.Context(), input)).Parameter.Value
	}
	certificate, key, err := keys.Issue(pki.Request{CA: "ca", Subject: pkix.Name{CommonName: "api"}, Names: []string{host}})
	must.Do(err)
	ca, pair := filepath.Join(dir, "ca.crt"), filepath.Join(dir, "api.pem")
	must.Do(os.WriteFile(ca, []byte(keys["ca.crt"]), 0o600))
	must.Do(os.WriteFile(pair, append(certificate, key...), 0o600))
	local := must.Get(localcluster.Start(s.Context(), localcluster.Options{
		Empty: true, APIServerArgs: []string{"--client-ca-file=" + ca, "--tls-sni-cert-key=" + pair + "," + pair},
	}))
	s.Cleanup(local.Stop)
	s.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, strings.TrimPrefix(local.Config.Host, "https://"))
	}
	return local
}

// timesOut runs create until it has said that it waits for the first of these, and then once more with no time to wait.
func (s *site) timesOut(waits ...string) (output string) {
	s.Helper()
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	said := &watcher{until: waits[0], then: stop}
	options := s.options(nil)
	options.Out, options.Warnings = said, said
	_ = lifecycle.Create(ctx, options, s.how) // It is stopped.
	defer func(timeout time.Duration) { s.timeout = timeout }(s.timeout)
	s.timeout = 0
	_, err := s.create(s.Context())
	s.expect(fmt.Sprint(err), append(waits, "not finished after")...)
	return said.String()
}

type watcher struct {
	bytes.Buffer
	until string
	then  func()
}

func (w *watcher) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte(w.until)) {
		w.then()
	}
	return w.Buffer.Write(text)
}

func TestALaterRunInstallsTheRestAndWaitsForTheNodes(t *testing.T) {
	s, ctx := newSite(t, "later", unreleased+"  masters: {count: 1}\n"), t.Context()
	s.how.Wait, s.timeout = true, 0
	s.dial = func(context.Context, string, string) (net.Conn, error) { return nil, os.ErrDeadlineExceeded }
	_, err := s.create(ctx)
	master, late := s.instances("masters")[0], s.instances("workers")[0]
	s.expect(fmt.Sprint(err), "master a ("+master.ID+") has not taken its volume", "does not answer", "The API is private")

	// The cluster has had another address and another machine, as after a delete that kept its data.
	local := s.startAPIServer()
	api := local.Client
	s.timeout = 2 * time.Minute
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubeadm-config"},
		Data: map[string]string{"ClusterConfiguration": "controlPlaneEndpoint: former.example.com:6443"}}
	former := machines.Node(awssim.Instance{ID: "i-0123456789abcdef0", PrivateDNSName: "former"})
	must.Do(errors.Join(api.Create(ctx, settings), api.Create(ctx, former)))
	s.attach(master)
	stop := longAgo()
	output := s.timesOut("master a ("+master.ID+") is not a Node yet", "of NodeGroup workers is not a Node yet")
	stop()
	s.expect(output, "install the network plugin", "install the operator, which", "terminate instance "+late.ID)
	must.Do(api.Get(ctx, client.ObjectKeyFromObject(settings), settings))
	s.expect(settings.Data["ClusterConfiguration"], sim.Listeners()[0].DNSName+":6443")
	if err := api.Get(ctx, client.ObjectKeyFromObject(former), former); !apierrors.IsNotFound(err) {
		t.Errorf("the former Node is still there: %v", err)
	}
	s.checkInstalled(api)

	masters, worker := &v1alpha1.StatefulNodeGroup{}, machines.Node(s.instances("workers")[0])
	worker.Spec.Taints = []corev1.Taint{{Key: cluster.UninitializedTaint, Effect: corev1.TaintEffectNoSchedule}}
	must.Do(errors.Join(api.Create(ctx, machines.Node(master)), api.Create(ctx, worker),
		api.Get(ctx, client.ObjectKey{Name: "masters"}, masters)))
	s.timesOut("which the CCM has not initialised", "has not been checked by the operator")
	worker.Spec.Taints, masters.Status.Members = nil, []v1alpha1.MemberStatus{{Name: "a", Healthy: true}}
	must.Do(errors.Join(api.Update(ctx, worker), api.Status().Update(ctx, masters)))
	flannel := &appsv1.DaemonSet{}
	must.Do(api.Get(ctx, client.ObjectKey{Namespace: "kube-flannel", Name: "kube-flannel-ds"}, flannel))
	flannel.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, NumberUnavailable: 1}
	must.Do(api.Status().Update(ctx, flannel))
	s.timesOut("Flannel does not run on 1 Nodes")
	flannel.Status.NumberUnavailable = 0
	must.Do(api.Status().Update(ctx, flannel))
	s.expect(s.succeeds(s.changesNothing(s.create)), "nothing to change", "up at https://later-api-")

	// Once the operator has claimed the masters, the file no longer counts for what exists.
	s.claim("later/StatefulNodeGroup/masters/a")
	// The operator has no ready pod, and the admin has replaced Flannel.
	must.Do(api.Delete(ctx, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-flannel", Name: "kube-flannel-ds"}}))
	s.edit("operator:v1", "operator:v2")
	s.edit("count: 1", "count: 3")
	s.expect(s.succeeds(s.changesNothing(s.create)), "StatefulNodeGroup masters differs from the file, and is left", "nothing to change")
	s.edit("v1.34.3", "v1.35.0")
	s.recordVersion("v1.35.0")
	s.refuses(s.create, "the masters have Kubernetes v1.34.3")

	s.runCCM(local, master)
	s.destroy()
}

// runCCM has the real CCM make load balancers with only the masters' role, and delete one of each type again.
func (s *site) runCCM(local *localcluster.Cluster, master awssim.Instance) {
	api := local.Client
	ccm := must.Get(process.Start(filepath.Join(s.TempDir(), "ccm.log"), sim.InstanceEnv(master, sim.KeyOfInstance(master.ID)),
		must.Get(process.Tool("aws-cloud-controller-manager")), "--cloud-provider=aws", "--kubeconfig="+local.Kubeconfig,
		"--leader-elect=false", "--secure-port=0", "--configure-cloud-routes=false"))
	defer ccm.Kill()
	ctx, cancel := context.WithTimeout(s.Context(), s.timeout)
	defer cancel()
	for name, kind := range map[string]string{"classic-kept": "", "classic-gone": "", "nlb-kept": "nlb", "nlb-gone": "nlb"} {
		const prefix = "service.beta.kubernetes.io/aws-load-balancer-"
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: map[string]string{
				prefix + "internal": "true", prefix + "type": kind,
			}},
			Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
		}
		must.Do(api.Create(ctx, service))
		err := ccm.Await(ctx, func() error {
			err := api.Get(ctx, client.ObjectKeyFromObject(service), service)
			switch made := len(service.Status.LoadBalancer.Ingress) > 0; {
			case apierrors.IsNotFound(err), made && strings.HasSuffix(name, "kept"):
				return nil
			case made:
				err = api.Delete(ctx, service)
			}
			return errors.Join(err, errors.New("the CCM is not done with Service "+name))
		})
		if err != nil {
			s.Fatal(err, sim.TakeDenials())
		}
	}
}

// attach does what a member's machine does at boot, with its role.
func (s *site) attach(master awssim.Instance) {
	host := provideraws.HostOf(sim.Config(sim.KeyOfInstance(master.ID)), master.ID)
	must.Do(process.Await(s.Context(), func() error { _, err := host.Claim(s.Context()); return err }))
}

// longAgo makes the instances look old, until one is terminated.
func longAgo() (stop func()) {
	var terminated atomic.Bool
	launchTime := regexp.MustCompile(`(<launchTime[^>]*>)\d+`)
	return sim.Intercept(func(call awssim.Call, serve func() awssim.Reply) awssim.Reply {
		reply := serve()
		if strings.HasPrefix(call.Action, "Terminate") {
			terminated.Store(true)
		} else if !terminated.Load() {
			reply.Body = launchTime.ReplaceAll(reply.Body, []byte("${1}2020"))
		}
		return reply
	})
}

func (s *site) checkInstalled(api client.Client) {
	var flannel appsv1.DaemonSet
	var operator appsv1.Deployment
	var secret corev1.Secret
	var workers v1alpha1.NodeGroup
	must.Do(errors.Join(
		api.Get(s.Context(), client.ObjectKey{Namespace: "kube-flannel", Name: "kube-flannel-ds"}, &flannel),
		api.Get(s.Context(), operatorKey, &operator),
		api.Get(s.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: "masters-etcd-client"}, &secret),
		api.Get(s.Context(), client.ObjectKey{Name: "workers"}, &workers),
	))
	s.expect(fmt.Sprint(flannel.Spec.Template.Spec.Containers[0].Env), sim.Listeners()[0].DNSName)
	s.expect(operator.Spec.Template.Spec.Containers[0].Image, "registry.example.com/operator:v1")
	s.expect(workers.Spec.KubernetesVersionFrom, "masters")
	_, err := etcd.NewClient(secret.Data["ca.crt"], secret.Data["tls.crt"], secret.Data["tls.key"])
	if err != nil || secret.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
		s.Errorf("the Secret for etcd has %d annotations: %v", len(secret.Annotations), err)
	}
}
