package provider

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

var reservedLabels = []string{
	v1alpha1.NodeGroupLabel, v1alpha1.OutdatedLabel, cluster.MasterLabel, cluster.KubeadmMasterLabel,
	// These describe one machine, so the kubelet or the CCM sets them.
	corev1.LabelHostname, corev1.LabelArchStable, corev1.LabelOSStable,
	corev1.LabelInstanceTypeStable, corev1.LabelTopologyRegion, corev1.LabelTopologyZone,
}

// Validate checks the part of a NodeGroup that is the same on every cloud. It repeats the CRD's rules, because
// a group in a file has not met them.
func Validate(group *v1alpha1.NodeGroup) []*fault.Fault {
	spec, path := group.Spec, field.NewPath("spec")
	var errs field.ErrorList
	for _, message := range validation.IsDNS1123Label(group.Name) {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), group.Name, message))
	}
	switch {
	case spec.Size != nil && (spec.MaxSize != nil || spec.MinSize != 0 || *spec.Size < 0 || *spec.Size > 5000):
		errs = append(errs, field.Invalid(path.Child("size"), *spec.Size, "must be from 0 to 5000, in place of minSize and maxSize"))
	case spec.Size != nil:
	case spec.MaxSize == nil:
		errs = append(errs, field.Required(path.Child("maxSize"), "set the most machines that the group may have"))
	case *spec.MaxSize < 0 || *spec.MaxSize > 5000:
		errs = append(errs, field.Invalid(path.Child("maxSize"), *spec.MaxSize, "must be from 0 to 5000"))
	case spec.MinSize < 0 || spec.MinSize > *spec.MaxSize:
		errs = append(errs, field.Invalid(path.Child("minSize"), spec.MinSize, "must be from 0 to maxSize"))
	}
	if spec.JoinTimeoutMinutes < 0 || spec.JoinTimeoutMinutes > 120 {
		errs = append(errs, field.Invalid(path.Child("joinTimeoutMinutes"), spec.JoinTimeoutMinutes, "must be from 1 to 120"))
	}
	if spec.UserData != nil && spec.UserData.SecretName == "" {
		errs = append(errs, field.Required(path.Child("userData", "secretName"), "name a Secret, or remove userData"))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		errs = append(errs, validatePair(path.Child("labels").Key(key), key, spec.Labels[key])...)
		if slices.Contains(reservedLabels, key) {
			errs = append(errs, field.Forbidden(path.Child("labels").Key(key), "a group cannot set this label: remove it"))
		}
	}
	return Faults(append(errs, validateTaints(path.Child("taints"), spec.Taints)...))
}

func validateTaints(path *field.Path, taints []v1alpha1.Taint) (errs field.ErrorList) {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, taint := range taints {
		errs = append(errs, validatePair(path.Index(i), taint.Key, taint.Value)...)
		if !slices.Contains(effects, taint.Effect) {
			errs = append(errs, field.NotSupported(path.Index(i).Child("effect"), taint.Effect, effects))
		}
		if slices.ContainsFunc(taints[:i], func(earlier v1alpha1.Taint) bool { return earlier.Key == taint.Key }) {
			errs = append(errs, field.Duplicate(path.Index(i).Child("key"), taint.Key))
		}
		if strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") {
			errs = append(errs, field.Forbidden(path.Index(i).Child("key"), "Kubernetes sets and lifts this taint: remove it"))
		}
	}
	return errs
}

func validatePair(path *field.Path, key string, value v1alpha1.LabelValue) field.ErrorList {
	return metav1validation.ValidateLabels(map[string]string{key: string(value)}, path)
}

// Faults returns errors in a spec as faults.
func Faults(errs field.ErrorList) (faults []*fault.Fault) {
	for _, err := range errs {
		faults = append(faults, fault.Invalid("InvalidSpec", "%s", err.Error()))
	}
	return faults
}
