package apply

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// Kind is a kind of object that a bundle may hold.
type Kind struct {
	Object client.Object
	list   client.ObjectList
	// Namespaces is where such objects may be, and is empty for a cluster-scoped kind.
	Namespaces []string
}

// Kinds returns what must be cached and watched for drift to be seen.
func Kinds() []Kind {
	ours := []string{cluster.Namespace}
	withSystem := []string{cluster.Namespace, metav1.NamespaceSystem}
	return []Kind{
		{&appsv1.Deployment{}, &appsv1.DeploymentList{}, ours},
		{&appsv1.DaemonSet{}, &appsv1.DaemonSetList{}, ours},
		{&corev1.ConfigMap{}, &corev1.ConfigMapList{}, ours},
		{&corev1.Secret{}, &corev1.SecretList{}, ours},
		{&corev1.Service{}, &corev1.ServiceList{}, ours},
		{&corev1.ServiceAccount{}, &corev1.ServiceAccountList{}, ours},
		{&policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{}, ours},
		{&networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}, ours},
		{&rbacv1.RoleBinding{}, &rbacv1.RoleBindingList{}, withSystem},
		{&rbacv1.Role{}, &rbacv1.RoleList{}, withSystem},
		{&rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRoleBindingList{}, nil},
		{&rbacv1.ClusterRole{}, &rbacv1.ClusterRoleList{}, nil},
		{&admissionv1.ValidatingAdmissionPolicyBinding{}, &admissionv1.ValidatingAdmissionPolicyBindingList{}, nil},
		{&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyList{}, nil},
	}
}
