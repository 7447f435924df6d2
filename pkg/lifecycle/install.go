package lifecycle

import (
	"context"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/semver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/install"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const fieldOwner = client.FieldOwner("cluster-cloud-operator")

// bundle is objects that are installed together.
type bundle struct {
	name    string
	objects []client.Object
	// ofOperator marks the operator's own objects, which are all left alone once it has run.
	ofOperator bool
	// once marks objects that differ on each run, or that the admin may have changed on purpose.
	once bool
}

// connect returns a client whose key is never stored. Its group needs no binding, which the first master may not have made yet.
func (r *run) connect(keys pki.Keys) (client.Client, error) {
	certificate, key, err := keys.Issue(pki.Request{
		CA: "ca", Subject: pkix.Name{CommonName: "cluster-create", Organization: []string{"system:masters"}}, Lifetime: r.Timeout + time.Hour,
	})
	if err != nil {
		return nil, err
	}
	host, serverName := r.adminAddress()
	return client.New(&rest.Config{
		Host: apiURL(host), Dial: r.Dial, Timeout: 15 * time.Second, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{ServerName: serverName, CAData: []byte(keys["ca.crt"]), CertData: certificate, KeyData: key},
	}, client.Options{Scheme: cluster.Scheme})
}

// bundles end with the operator's Deployment, so that it starts with all its inputs in place.
func (c *creation) bundles(ctx context.Context) ([]bundle, error) {
	host, _ := c.foundation.API()
	operator, operatorErr := install.Objects(ctx, c.installOptions(host))
	network, networkErr := render.NetworkPlugin(&c.cluster.Spec, c.facts)
	certificate, key, issueErr := c.keys.Issue(pki.Request{CA: "etcd/ca", Subject: pkix.Name{CommonName: "cluster-cloud-operator"}})
	if err := errors.Join(operatorErr, networkErr, issueErr); err != nil {
		return nil, err
	}
	etcdClient := render.Secret(stateful.ClientSecretName(c.groups.Masters), cluster.Data{
		"ca.crt": c.keys["etcd/ca.crt"], corev1.TLSCertKey: string(certificate), corev1.TLSPrivateKeyKey: string(key),
	})
	last := len(operator) - 1
	bundles := []bundle{
		{name: "the operator's CRDs, roles and settings", objects: operator[:last], ofOperator: true},
		{name: "the Secrets for etcd and for join tokens", objects: []client.Object{etcdClient, c.seed()}, once: true},
		{name: "the groups", objects: slices.Concat(c.others, c.groupObjects())},
	}
	// The plugin comes before the operator. If it is missing later, the admin has replaced it.
	if len(network) > 0 && !c.adopted {
		bundles = append(bundles, bundle{name: "the network plugin", objects: network})
	}
	return append(bundles, bundle{name: "the operator, which runs the CCM", objects: operator[last:], ofOperator: true}), nil
}

// bringUp does all that needs the API server.
func (c *creation) bringUp(ctx context.Context) error {
	api, apiErr := c.connect(c.keys)
	bundles, bundlesErr := c.bundles(ctx)
	if err := errors.Join(apiErr, bundlesErr); err != nil {
		return err
	}
	err := c.await(ctx, func() ([]string, error) {
		err := c.followAddress(ctx, api)
		if err == nil && c.adopted {
			err = c.checkVersion(ctx, api)
		}
		for err == nil && len(bundles) > 0 {
			err = c.install(ctx, api, bundles[0])
			if err == nil {
				bundles = bundles[1:]
			}
		}
		if err == nil {
			return c.pollNodes(ctx, api)
		}
		return c.apiTrouble(ctx, err)
	})
	if timeout, ok := errors.AsType[*timeoutError](err); ok {
		timeout.waits = append(timeout.waits, c.hints(ctx, api)...)
	}
	return err
}

// checkVersion keeps a group that is new in the file from getting kubelets that are ahead of the API servers.
func (c *creation) checkVersion(ctx context.Context, api client.Client) error {
	var masters v1alpha1.StatefulNodeGroup
	err := api.Get(ctx, client.ObjectKey{Name: mastersName}, &masters)
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return err
	}
	if running, wanted := masters.Spec.KubernetesVersion, c.cluster.Spec.KubernetesVersion; running != "" &&
		semver.Compare(wanted, running) > 0 {
		return fault.Invalid("VersionChanged", "%s: the masters have Kubernetes %s, and `cluster create` does not upgrade them to %s: "+
			"run `cluster upgrade`, or put kubernetesVersion back", c.Path, running, wanted)
	}
	return nil
}

// apiTrouble turns what may pass into reasons to wait.
func (c *creation) apiTrouble(ctx context.Context, err error) ([]string, error) {
	_, isFault := errors.AsType[*fault.Fault](err)
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case isFault, apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return nil, err
	case answered, meta.IsNoMatchError(err):
		return []string{err.Error()}, nil
	}
	_, host := c.foundation.API()
	waits, cloudErr := c.pollMasters(ctx, nil, nil)
	return append(waits, fmt.Sprintf("the API at %s does not answer: %v", apiURL(host), etcd.Unreachable(err))), cloudErr
}

// install creates what is missing. Once the cluster runs by itself, it changes nothing that exists: the file may be older
// than the cluster, and this program of another version than the operator.
func (c *creation) install(ctx context.Context, api client.Client, b bundle) error {
	if c.adopted && b.ofOperator {
		err := api.Get(ctx, client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: cluster.OperatorDeployment}, &appsv1.Deployment{})
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	var writes []*unstructured.Unstructured
	for _, object := range b.objects {
		wanted, err := toApply(object)
		if err != nil {
			return err
		}
		current := &unstructured.Unstructured{}
		current.SetGroupVersionKind(wanted.GroupVersionKind())
		err = api.Get(ctx, client.ObjectKeyFromObject(wanted), current)
		switch {
		case apierrors.IsNotFound(err):
			writes = append(writes, wanted)
		case err != nil:
			return err
		case b.once, sameAsApplied(wanted, current):
		case !c.adopted:
			writes = append(writes, wanted)
		case !b.ofOperator:
			c.warn("%s %s differs from the file, and is left as it is: change a cluster that runs with kubectl", wanted.GetKind(), wanted.GetName())
		}
	}
	if len(writes) == 0 {
		return nil
	}
	return c.change("install "+b.name, func() error {
		for _, object := range writes {
			if err := api.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership); err != nil {
				return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
			}
		}
		return nil
	})
}

// toApply records the object as `kubectl apply` does, so that a later one, as for an upgrade, removes what it no longer has.
// A Secret gets no such copy of its data.
func toApply(object client.Object) (*unstructured.Unstructured, error) {
	kind, kindErr := apiutil.GVKForObject(object, cluster.Scheme)
	fields, fieldsErr := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err := errors.Join(kindErr, fieldsErr); err != nil {
		return nil, err
	}
	delete(fields, "status")
	wanted := &unstructured.Unstructured{Object: fields}
	wanted.SetGroupVersionKind(kind)
	text, err := json.Marshal(fields)
	record := labels.Set{corev1.LastAppliedConfigAnnotation: string(text)}
	if kind.Kind == "Secret" {
		record = labels.Set{appliedDigest: cluster.Digest(string(text))}
	}
	wanted.SetAnnotations(labels.Merge(wanted.GetAnnotations(), record))
	return wanted, err
}

const appliedDigest = "clustercloud.io/applied"

func sameAsApplied(wanted, current *unstructured.Unstructured) bool {
	a, b := wanted.GetAnnotations(), current.GetAnnotations()
	return a[corev1.LastAppliedConfigAnnotation] == b[corev1.LastAppliedConfigAnnotation] && a[appliedDigest] == b[appliedDigest]
}
