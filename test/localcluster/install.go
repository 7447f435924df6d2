package localcluster

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// Tests start the operator themselves, so of the payload they need only these kinds.
var installedKinds = []string{"Namespace", "CustomResourceDefinition", "ServiceAccount",
	"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

func (c *Cluster) install(ctx context.Context, options Options) error {
	crds := []string{"clusteroperators", "infrastructures-Default"}
	if !options.OnlyRequiredCRDs {
		crds = append(crds, "proxies", "apiservers-Default", "featuregates", "networks-Default")
	}
	if err := c.InstallOpenShiftCRDs(ctx, crds...); err != nil {
		return err
	}
	objects, err := ReadObjects(process.InCheckout("manifests", "*.yaml"))
	if err != nil {
		return err
	}
	for _, object := range objects {
		if !slices.Contains(installedKinds, object.GetKind()) || object.GetAnnotations()["release.openshift.io/delete"] == "true" {
			continue
		}
		// OpenShift has made the namespaces that are not ours.
		if name := object.GetNamespace(); name != "" {
			if err := client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})); err != nil {
				return err
			}
		}
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// InstallOpenShiftCRDs installs OpenShift's CRDs, named as their files end in the openshift/api module.
func (c *Cluster) InstallOpenShiftCRDs(ctx context.Context, names ...string) error {
	list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api")
	list.Dir = process.InCheckout()
	module, err := list.Output()
	if err != nil {
		return fmt.Errorf("finding the openshift/api module: %w", err)
	}
	for _, name := range names {
		crds, err := ReadObjects(filepath.Join(strings.TrimSpace(string(module)), "*/v1/zz_generated.crd-manifests", "*_"+name+".crd.yaml"))
		if err != nil {
			return err
		}
		if err := c.Create(ctx, crds[0]); err != nil {
			return err
		}
	}
	return nil
}

// Create creates the object, and waits for a CRD to be served.
func (c *Cluster) Create(ctx context.Context, object *unstructured.Unstructured) error {
	if err := c.Client.Create(ctx, object); err != nil {
		return fmt.Errorf("creating %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	if object.GetKind() != "CustomResourceDefinition" {
		return nil
	}
	group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(object.Object, "status", "storedVersions")
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: versions[0], Kind: kind + "List"})
	return process.Await(ctx, func() error { return c.Client.List(ctx, list) })
}

// SetInfrastructure creates or replaces Infrastructure, with its status.
func (c *Cluster) SetInfrastructure(ctx context.Context, wanted *configv1.Infrastructure) error {
	object := &configv1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: cluster.Singleton}}
	if err := client.IgnoreAlreadyExists(c.Client.Create(ctx, object)); err != nil {
		return err
	}
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	object.Annotations, object.Spec = wanted.Annotations, *wanted.Spec.DeepCopy()
	if err := c.Client.Update(ctx, object); err != nil {
		return err
	}
	object.Status = *wanted.Status.DeepCopy()
	object.Status.ControlPlaneTopology = cmp.Or(object.Status.ControlPlaneTopology, configv1.HighlyAvailableTopologyMode)
	return c.Client.Status().Update(ctx, object)
}

// ReadObjects returns the objects in the YAML files that match pattern, in file-name order.
func ReadObjects(pattern string) ([]*unstructured.Unstructured, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, path := range paths {
		documents, err := cluster.ReadDocuments(path)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(document.JSON); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("no objects in %s", pattern)
	}
	return objects, nil
}
