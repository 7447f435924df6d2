package aws

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

var (
	imageID          = regexp.MustCompile(`^ami-[0-9a-f]{8,17}$`)
	subnetID         = regexp.MustCompile(`^subnet-[0-9a-f]{8,17}$`)
	securityGroupID  = regexp.MustCompile(`^sg-[0-9a-f]{8,17}$`)
	instanceTypeName = regexp.MustCompile(`^[a-z0-9-]+\.[a-z0-9-]+$`)
	price            = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?)?$`)
	reservedTag      = regexp.MustCompile(`^((?i:aws:)|kubernetes\.io/cluster/|k8s\.io/cluster-autoscaler/|clustercloud\.io/)`)
)

// Validate checks a whole NodeGroup as far as that is possible without AWS.
func Validate(group *v1alpha1.NodeGroup) []*fault.Fault {
	spec, path := group.Spec.AWS, field.NewPath("spec", "aws")
	var errs field.ErrorList
	switch {
	case spec == nil:
		errs = append(errs, field.Required(path, "describe the machines"))
	case spec.ExistingGroupName != "":
		if group.Spec.UserData != nil || !reflect.DeepEqual(*spec, v1alpha1.AWSNodeGroup{ExistingGroupName: spec.ExistingGroupName}) {
			errs = append(errs, field.Forbidden(path, "an existing group describes its own machines: set existingGroupName alone, and no userData"))
		}
	default:
		errs = append(validateMachine(path, spec.AWSMachine), validateList(path.Child("subnetIDs"), spec.SubnetIDs, subnetID, "subnet-0123456789abcdef0")...)
		if spec.Spot != nil && !price.MatchString(spec.Spot.MaxPrice) {
			errs = append(errs, field.Invalid(path.Child("spot", "maxPrice"), spec.Spot.MaxPrice, `must be US dollars, such as "0.05"`))
		}
	}
	return append(provider.Validate(group), provider.Faults(errs)...)
}

func validateMachine(path *field.Path, machine v1alpha1.AWSMachine) field.ErrorList {
	errs := slices.Concat(
		validateList(path.Child("instanceTypes"), machine.InstanceTypes, instanceTypeName, "m5.large"),
		validateList(path.Child("securityGroupIDs"), machine.SecurityGroupIDs, securityGroupID, "sg-0123456789abcdef0"),
		validateRootVolume(path.Child("rootVolume"), machine.RootVolume),
	)
	if !imageID.MatchString(machine.ImageID) {
		errs = append(errs, field.Invalid(path.Child("imageID"), machine.ImageID, "must be like ami-0123456789abcdef0"))
	}
	if machine.MetadataHopLimit < 0 || machine.MetadataHopLimit > 64 {
		errs = append(errs, field.Invalid(path.Child("metadataHopLimit"), machine.MetadataHopLimit, "must be from 1 to 64"))
	}
	for _, key := range tags(machine.Tags).keys() {
		if reservedTag.MatchString(key) {
			errs = append(errs, field.Forbidden(path.Child("tags").Key(key), "this key is reserved: remove it"))
		}
	}
	return errs
}

func validateRootVolume(path *field.Path, volume v1alpha1.AWSRootVolume) (errs field.ErrorList) {
	kind, kinds := cmp.Or(volume.Type, defaultVolumeType), []string{"gp2", "gp3", "io1", "io2"}
	switch {
	case !slices.Contains(kinds, kind):
		errs = append(errs, field.NotSupported(path.Child("type"), kind, kinds))
	case kind == "gp2" && volume.IOPS != 0:
		errs = append(errs, field.Forbidden(path.Child("iops"), "gp2 has none: remove it, or use gp3"))
	case (kind == "io1" || kind == "io2") && volume.IOPS == 0:
		errs = append(errs, field.Required(path.Child("iops"), kind+" needs it"))
	}
	if kind != "gp3" && volume.ThroughputMiBps != 0 {
		errs = append(errs, field.Forbidden(path.Child("throughputMiBps"), "only gp3 has it: remove it, or use gp3"))
	}
	if min(volume.SizeGiB, volume.IOPS, volume.ThroughputMiBps) < 0 {
		errs = append(errs, field.Forbidden(path, "sizeGiB, iops and throughputMiBps must be positive"))
	}
	return errs
}

func validateList(path *field.Path, values []string, form *regexp.Regexp, example string) (errs field.ErrorList) {
	if len(values) == 0 {
		errs = append(errs, field.Required(path, "list at least one, such as "+example))
	}
	for i, value := range values {
		if !form.MatchString(value) {
			errs = append(errs, field.Invalid(path.Index(i), value, "must be like "+example))
		} else if slices.Contains(values[:i], value) {
			errs = append(errs, field.Duplicate(path.Index(i), value))
		}
	}
	return errs
}
