package stateful

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// APIPort is where a control-plane member serves the API.
const APIPort = 6443

// APIServer is what one that is ready says of itself.
type APIServer struct {
	Version     string
	Certificate *x509.Certificate
}

// Probe asks etcd and the API servers about the members. It changes nothing.
func Probe(ctx context.Context, from cluster.Getter, group *v1alpha1.StatefulNodeGroup, members []Member) *View {
	v := &View{Group: group, Members: members}
	if group.Spec.Role == v1alpha1.RoleControlPlane {
		v.APIServers, v.APITrouble = probeAPIServers(ctx, from, members)
	}
	// Ask etcd last, so that its answer is fresh when a step is decided.
	if group.RunsEtcd() {
		if err := v.survey(ctx, from); err != nil {
			v.EtcdFault = fault.From(err, "EtcdUnavailable")
		}
	}
	return v
}

func (v *View) survey(ctx context.Context, from cluster.Getter) (err error) {
	secret := cluster.ReadSecret(ctx, from, cluster.Namespace, ClientSecretName(v.Group))
	if problem := secret.Require(reasonEtcdAccessMissing, "ca.crt", "tls.crt", "tls.key"); problem != nil {
		return fault.New(reasonEtcdAccessMissing, "without an etcd client certificate no member is replaced or removed: %s", problem.Message)
	}
	v.etcdClient, err = etcd.NewClient([]byte(secret.Data["ca.crt"]), []byte(secret.Data["tls.crt"]), []byte(secret.Data["tls.key"]))
	if err != nil {
		return fault.Invalid("EtcdAccessInvalid", "%s: %v", secret.Name, err)
	}
	v.etcdCA = secret.Data["ca.crt"]
	v.Etcd, err = v.etcdClient.Survey(ctx, v.Endpoints())
	return err
}

// Endpoints are the client URLs at which the group's etcd may answer.
func (v *View) Endpoints() (endpoints []string) {
	for _, m := range v.Members {
		if m.Address.IsValid() && (m.Attached || m.HeldBy != "") {
			endpoints = append(endpoints, etcd.ClientURL(m.Address))
		}
	}
	if existing := v.Group.Spec.ExistingCluster; existing != nil {
		endpoints = append(endpoints, existing.EtcdEndpoints...)
	}
	return endpoints
}

// askWhatIsStored sets StoresThisCluster. If this read fails, etcd counts as unreachable.
func (v *View) askWhatIsStored(ctx context.Context, ours cluster.Identity) {
	namespace, err := v.etcdClient.Get(ctx, v.Etcd, "/registry/namespaces/kube-system")
	compaction, compactionErr := v.etcdClient.Get(ctx, v.Etcd, "compact_rev_key")
	err = cmp.Or(err, compactionErr)
	if err != nil {
		v.Etcd, v.EtcdFault = nil, fault.New("EtcdUnavailable", "asking etcd whether it stores this cluster: %v", err)
		return
	}
	v.StoresThisCluster = mayStore(ours, namespace, compaction)
}

var uid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// mayStore goes by the namespace kube-system, which outlasts the group's own key. An API server with a prefix of its own,
// or one that keeps only some kinds here, shows by its record of compactions. Any that is not shown to be another's counts.
func mayStore(ours cluster.Identity, namespace, compaction []byte) bool {
	if uids := uid.FindAllString(string(namespace), -1); len(uids) > 0 && ours.UID != "" {
		return slices.ContainsFunc(uids, func(found string) bool { return cluster.Digest(found) == ours.UID })
	}
	return namespace != nil || compaction != nil
}

// RemoveFromEtcd carries out a step of LeaveEtcd.
func (v *View) RemoveFromEtcd(ctx context.Context, m Member) error {
	return v.etcdClient.Remove(ctx, v.Etcd, v.inEtcd(m).ID)
}

// probeAPIServers asks each at its own address. etcd alone would let a rollout replace every API server with a broken one.
func probeAPIServers(ctx context.Context, from cluster.Getter, members []Member) (map[string]APIServer, map[string]string) {
	var holder corev1.ConfigMap
	key, roots := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.RootCA}, x509.NewCertPool()
	noCA := from.Get(ctx, key, &holder)
	if noCA == nil && !roots.AppendCertsFromPEM([]byte(holder.Data[cluster.RootCAKey])) {
		noCA = errors.New("it has no certificate")
	}
	prober := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, ServerName: "kubernetes.default.svc"},
	}}
	answers, results := make([]APIServer, len(members)), make([]error, len(members))
	var running sync.WaitGroup
	for i, m := range members {
		switch {
		case noCA != nil:
			results[i] = fmt.Errorf("it cannot be checked without %s: %w", cluster.Describe(&holder, key), noCA)
		case m.Attached:
			running.Go(func() { answers[i], results[i] = askAPIServer(ctx, prober, m.Address) })
		}
	}
	running.Wait()
	servers, trouble := map[string]APIServer{}, map[string]string{}
	for i, err := range results {
		if err != nil {
			trouble[members[i].Name] = err.Error()
		} else {
			servers[members[i].Name] = answers[i]
		}
	}
	return servers, trouble
}

func askAPIServer(ctx context.Context, prober *http.Client, address netip.Addr) (server APIServer, _ error) {
	get := func(path string) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+netip.AddrPortFrom(address, APIPort).String()+path, nil)
		if err != nil {
			return nil, err
		}
		response, err := prober.Do(request)
		if err != nil {
			return nil, etcd.Unreachable(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(path + " answers " + response.Status)
		}
		server.Certificate = response.TLS.PeerCertificates[0]
		return io.ReadAll(io.LimitReader(response.Body, 4<<10))
	}
	if _, err := get("/readyz"); err != nil {
		return server, err
	}
	// The version is optional, since a server may show anonymous callers only its health.
	var info version.Info
	if body, err := get("/version"); err == nil && json.Unmarshal(body, &info) == nil {
		server.Version = info.GitVersion
	}
	return server, nil
}
