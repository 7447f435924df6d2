package integration

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/samples"
)

const withPassword, withoutPassword = "[Global]\n" + samples.OpenStackUser + "password = hunter2\n", "[Global]\nregion = one\n"

func (w *world) stays(object client.Object, while string) {
	w.Helper()
	w.settle()
	if w.absent(object) == nil {
		w.Fatalf("%T %s was deleted while %s", object, object.GetName(), while)
	}
}

func TestTheOtherKindOfCloudConfStaysWhileItIsMounted(t *testing.T) {
	asConfigMap, asSecret := configMap(cluster.Namespace, cluster.CloudConf), &corev1.Secret{ObjectMeta: operand(cluster.CloudConf)}
	for name, test := range map[string]struct {
		from, to  string
		old, next client.Object
	}{
		"to a Secret":    {withoutPassword, withPassword, asConfigMap, asSecret},
		"to a ConfigMap": {withPassword, withoutPassword, asSecret, asConfigMap},
	} {
		t.Run(name, func(t *testing.T) {
			w := sampleWorld(t, "openstack")
			w.setConfig(test.from)
			w.start()
			w.setAvailable(openStackCCM, 2)
			oldPod := &corev1.Pod{ObjectMeta: operand("old"), Spec: get(w, deployment(openStackCCM)).Spec.Template.Spec}

			other := heldLease(metav1.NamespaceSystem, cluster.CCMLease, "master-0_1234", w.clock.Now())
			w.create(other)
			w.becomes(degraded, true, "AnotherCloudControllerManager")
			w.setConfig(test.to)
			w.eventually(func() error {
				return w.cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(test.next), test.next)
			})
			w.stays(test.old, "the Deployment could not be changed")

			w.delete(other)
			w.becomes(degraded, false, "AsExpected")
			editStatus(w, deployment(openStackCCM), func(d *appsv1.Deployment) {
				d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1}
			})
			w.stays(test.old, "a stuck rollout could bring an old pod back")

			w.create(oldPod)
			w.setAvailable(openStackCCM, 2)
			w.stays(test.old, "an old pod has not ended")

			w.delete(oldPod)
			w.eventually(func() error { return w.absent(test.old) })
			w.stays(test.next, "it is in use")
		})
	}
}

func TestAPasswordThatThePeerLeftInAConfigMapGoesWithItsLastPod(t *testing.T) {
	w, _ := leftByPeer(t, peerClusters["openstack"])
	w.setConfig(withPassword)
	w.setConfigMap(cluster.Namespace, cluster.CloudConf, cluster.Data{cluster.CloudConfKey: withPassword})
	pod := &corev1.Pod{ObjectMeta: operand("of-the-peer"), Spec: peerPod(nil, "ccm").Spec}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: cluster.CloudConf}}}})
	pod.Spec.ServiceAccountName = "cloud-controller-manager"
	w.create(pod)
	w.start()
	w.setAvailable(openStackCCM, 2)
	left := configMap(cluster.Namespace, cluster.CloudConf)
	w.stays(left, "a pod mounts it")

	w.delete(pod)
	w.eventually(func() error { return w.absent(left) })
	if writes := w.writesDuring(func() {}); len(writes) > 0 {
		t.Errorf("a quiet pass writes: %v", writes)
	}
}

func TestSomeoneElsesSecretCalledCloudConfStays(t *testing.T) {
	w := configuredWorld(t, configv1.AWSPlatformType, "[Global]\n")
	theirs := &corev1.Secret{ObjectMeta: operand(cluster.CloudConf)}
	w.create(theirs)
	w.start()
	w.setAvailable(awsCCM, 2)
	w.stays(theirs, "it is not ours")
}
