package stateful

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const maxMembers, maxGroupName, maxMemberName = 7, 32, 16

var (
	checksum   = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	repository = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.:/]*$`)
	// plainURL has no room for a login, nor for what a unit file would read as a specifier or a variable.
	plainURL = regexp.MustCompile(`^https://[-A-Za-z0-9.]+:[0-9]{1,5}$`)
)

// Validate checks the part of a group that is the same on every cloud. It repeats the CRD's rules, because
// a group in a file has not met them.
func Validate(group *v1alpha1.StatefulNodeGroup) []*fault.Fault {
	spec, path := group.Spec, field.NewPath("spec")
	errs := slices.Concat(
		validateName(field.NewPath("metadata", "name"), group.Name, maxGroupName),
		validateMembers(path.Child("members"), group),
		validateControlPlane(path.Child("controlPlane"), spec),
		validateBinary(path.Child("binary"), spec.Binary),
	)
	if roles := []v1alpha1.MemberRole{v1alpha1.RoleEtcd, v1alpha1.RoleControlPlane}; !slices.Contains(roles, spec.Role) {
		errs = append(errs, field.NotSupported(path.Child("role"), spec.Role, roles))
	}
	if spec.Volume.SizeGiB < 1 || spec.Volume.SizeGiB > 16384 {
		errs = append(errs, field.Invalid(path.Child("volume", "sizeGiB"), spec.Volume.SizeGiB, "must be from 1 to 16384"))
	}
	policies := []v1alpha1.DeletionPolicy{v1alpha1.RetainVolumes, v1alpha1.DeleteVolumes}
	if policy := spec.Volume.DeletionPolicy; policy != "" && !slices.Contains(policies, policy) {
		errs = append(errs, field.NotSupported(path.Child("volume", "deletionPolicy"), policy, policies))
	}
	if spec.UserData != nil && spec.UserData.SecretName == "" {
		errs = append(errs, field.Required(path.Child("userData", "secretName"), "name a Secret, or remove userData"))
	}
	if existing, path := spec.ExistingCluster, path.Child("existingCluster", "etcdEndpoints"); existing != nil {
		if len(existing.EtcdEndpoints) == 0 && RunsEtcd(group) {
			errs = append(errs, field.Required(path, "list the etcd members that run already, such as https://10.0.0.10:2379"))
		}
		errs = append(errs, validateEndpoints(path, existing.EtcdEndpoints)...)
	}
	return provider.Faults(errs)
}

// CheckCluster refuses to take the place of OpenShift's own masters, or to join their etcd.
func CheckCluster(group *v1alpha1.StatefulNodeGroup, facts *cluster.Facts) *fault.Fault {
	if facts.Standalone || group.Spec.Role != v1alpha1.RoleControlPlane && group.Spec.ExistingCluster == nil {
		return nil
	}
	return fault.Invalid("OpenShiftControlPlane", "OpenShift's etcd operator owns its masters and their etcd members: use a ControlPlaneMachineSet. "+
		"On a kubeadm cluster, annotate Infrastructure cluster with %s=true", cluster.StandaloneAnnotation)
}

func validateName(path *field.Path, name string, limit int) field.ErrorList {
	if len(name) > limit {
		return field.ErrorList{field.TooLong(path, name, limit)}
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return field.ErrorList{field.Invalid(path, name, "must be lower-case letters, digits and inner hyphens")}
	}
	return nil
}

func validateMembers(path *field.Path, group *v1alpha1.StatefulNodeGroup) (errs field.ErrorList) {
	members := group.Spec.Members
	switch count := len(members); {
	case count < 1 || count > maxMembers:
		return field.ErrorList{field.Invalid(path, count, "must list from 1 to 7 members")}
	case count%2 == 0 && RunsEtcd(group):
		errs = append(errs, field.Invalid(path, count, "an even number of etcd members survives no more failures than one fewer: list 1, 3, 5 or 7"))
	}
	for i, member := range members {
		errs = append(errs, validateName(path.Index(i).Child("name"), member.Name, maxMemberName)...)
		if slices.ContainsFunc(members[:i], func(earlier v1alpha1.Member) bool { return earlier.Name == member.Name }) {
			errs = append(errs, field.Duplicate(path.Index(i).Child("name"), member.Name))
		}
		if member.Address == "" {
			continue
		}
		if address, err := netip.ParseAddr(member.Address); err != nil || !address.Is4() {
			errs = append(errs, field.Invalid(path.Index(i).Child("address"), member.Address, "must be an IPv4 address, such as 10.0.0.10"))
		} else if slices.ContainsFunc(members[:i], func(earlier v1alpha1.Member) bool { return earlier.Address == member.Address }) {
			errs = append(errs, field.Duplicate(path.Index(i).Child("address"), member.Address))
		}
	}
	return errs
}

func validateControlPlane(path *field.Path, spec v1alpha1.StatefulNodeGroupSpec) field.ErrorList {
	settings := spec.ControlPlane
	if settings == nil {
		return nil
	}
	if spec.Role != v1alpha1.RoleControlPlane {
		return field.ErrorList{field.Forbidden(path, "it needs role ControlPlane: remove it")}
	}
	errs := slices.Concat(
		validateEndpoints(path.Child("externalEtcdEndpoints"), settings.ExternalEtcdEndpoints),
		validateSubnets(path.Child("podSubnet"), settings.PodSubnet),
		validateSubnets(path.Child("serviceSubnet"), settings.ServiceSubnet),
	)
	for i, name := range settings.CertSANs {
		if _, err := netip.ParseAddr(name); err != nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			errs = append(errs, field.Invalid(path.Child("certSANs").Index(i), name, "must be a DNS name in lower case, or an IP address"))
		}
	}
	if settings.ImageRepository != "" && !repository.MatchString(settings.ImageRepository) {
		errs = append(errs, field.Invalid(path.Child("imageRepository"), settings.ImageRepository, "must be like registry.example.com/kubernetes"))
	}
	return errs
}

func validateSubnets(path *field.Path, list string) field.ErrorList {
	for subnet := range strings.SplitSeq(list, ",") {
		if _, err := netip.ParsePrefix(subnet); err != nil && list != "" {
			return field.ErrorList{field.Invalid(path, list, "must be a CIDR, such as 192.168.0.0/16")}
		}
	}
	return nil
}

func validateEndpoints(path *field.Path, endpoints []string) (errs field.ErrorList) {
	for i, endpoint := range endpoints {
		if !plainURL.MatchString(endpoint) {
			errs = append(errs, field.Invalid(path.Index(i), field.OmitValueType{}, "must be like https://10.0.0.10:2379"))
		}
	}
	return errs
}

func validateBinary(path *field.Path, binary *v1alpha1.Download) (errs field.ErrorList) {
	if binary == nil {
		return nil
	}
	if parsed, err := url.Parse(binary.URL); err != nil || parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		errs = append(errs, field.Invalid(path.Child("url"), field.OmitValueType{}, "must be an https URL without a login"))
	}
	if !checksum.MatchString(binary.SHA256) {
		errs = append(errs, field.Invalid(path.Child("sha256"), binary.SHA256, "must be 64 hexadecimal digits"))
	}
	return errs
}
