package integration

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		must.Succeed(w, w.cluster.Client.Create(w.Context(), object))
	}
}

func (w *world) delete(object client.Object) {
	w.Helper()
	must.Succeed(w, w.cluster.Client.Delete(w.Context(), object))
}

type pointerTo[T any] interface {
	*T
	client.Object
}

// get waits for the object to exist, and returns a fresh copy.
func get[T any, Object pointerTo[T]](w *world, named Object) Object {
	w.Helper()
	object := Object(new(T))
	w.eventually(func() error { return w.cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(named), object) })
	return object
}

func edit[T any, Object pointerTo[T]](w *world, named Object, change func(Object)) {
	w.Helper()
	must.Succeed(w, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := get(w, named)
		change(object)
		return w.cluster.Client.Update(w.Context(), object)
	}))
}

func editStatus[T any, Object pointerTo[T]](w *world, named Object, change func(Object)) {
	w.Helper()
	must.Succeed(w, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := get(w, named)
		change(object)
		return w.cluster.Client.Status().Update(w.Context(), object)
	}))
}

func (w *world) absent(object client.Object) error {
	if err := w.cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
		return fmt.Errorf("%T %s should be absent (error: %w)", object, object.GetName(), err)
	}
	return nil
}

// operand names an object in the operands' namespace, and singleton one called cluster.
func operand(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}
}

func singleton() metav1.ObjectMeta { return metav1.ObjectMeta{Name: cluster.Singleton} }

func deployment(name string) *appsv1.Deployment { return &appsv1.Deployment{ObjectMeta: operand(name)} }

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func (w *world) setConfigMap(namespace, name string, data cluster.Data) {
	w.Helper()
	object := configMap(namespace, name)
	object.Data = data
	if err := w.cluster.Client.Update(w.Context(), object); apierrors.IsNotFound(err) {
		w.create(object)
	} else {
		must.Succeed(w, err)
	}
}

func (w *world) setConfig(text string) {
	w.Helper()
	w.setConfigMap(cluster.ConfigNamespace, sourceConfig, cluster.Data{"config": text})
}
