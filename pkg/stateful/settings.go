package stateful

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
)

// settingsPlan is what follows from spec.controlPlane. Only an edit of it is applied, since the admin may also have
// changed kubeadm's config by hand.
type settingsPlan struct {
	// update is kubeadm's ConfigMap as it must be, if it is not.
	update *corev1.ConfigMap
	// applied is for the status.
	applied *v1alpha1.AppliedControlPlane
	// edited is true from an edit that needs new machines until the status has those that must go.
	edited            bool
	refusals, ignored []*fault.Fault
}

func (o *Observation) readKubeadm(ctx context.Context, from cluster.Getter) {
	var holder corev1.ConfigMap
	err := from.Get(ctx, kubeadm.Cluster.Name(), &holder)
	if err == nil {
		o.kubeadmHolder = &holder
		o.kubeadm, err = kubeadm.Parse(holder.Data[kubeadm.Cluster.Key])
	}
	if err != nil {
		o.kubeadm = nil
	}
	if err != nil && !apierrors.IsNotFound(err) {
		o.kubeadmFault = fault.New("KubeadmConfigUnreadable", "the ConfigMap %s cannot be read: %v", kubeadm.Cluster.Name(), err)
	}
}

func (o *Observation) planSettings() settingsPlan {
	spec := cmp.Or(o.Group.Spec.ControlPlane, &v1alpha1.ControlPlaneSettings{})
	p := settingsPlan{applied: o.Group.Status.ControlPlane.DeepCopy()}
	if o.kubeadm == nil {
		return p
	}
	for _, subnet := range [][3]string{
		{"podSubnet", spec.PodSubnet, o.kubeadm.Networking.PodSubnet}, {"serviceSubnet", spec.ServiceSubnet, o.kubeadm.Networking.ServiceSubnet},
	} {
		if field, wanted, has := subnet[0], subnet[1], subnet[2]; wanted != "" && wanted != has {
			p.refusals = append(p.refusals, fault.Invalid("ControlPlaneEditRefused", "spec.controlPlane.%s is %s and the cluster has %q, "+
				"which cannot change: put that back, or leave the field out", field, wanted, has))
		}
	}
	wanted := &v1alpha1.AppliedControlPlane{
		CertSANs: slices.Sorted(slices.Values(spec.CertSANs)), ExternalEtcdEndpoints: slices.Sorted(slices.Values(spec.ExternalEtcdEndpoints)),
		ImageRepository: spec.ImageRepository, CertificateValidity: string(spec.CertificateValidity),
	}
	// A spec that is seen for the first time is no edit, or upgrading the operator could replace machines.
	before := cmp.Or(p.applied, wanted).DeepCopy()
	editing, earlier := before.Editing, before.OutdatedInstanceIDs
	before.Editing, before.OutdatedInstanceIDs = false, nil
	edited := editing || !equality.Semantic.DeepEqual(before, wanted)

	config, differing, err := editSettings(o.kubeadmHolder.Data[kubeadm.Cluster.Key], o.kubeadm, before, wanted)
	if err != nil {
		p.refusals = append(p.refusals, fault.From(err, "KubeadmConfigUnreadable"))
	}
	switch {
	case len(p.refusals) > 0:
		return p
	case edited && len(differing) > 0:
		// Record the edit in the status before changing the config, or a crash in between would lose the rollout.
		p.edited, p.applied.Editing = true, true
		if editing {
			p.update = o.kubeadmHolder.DeepCopy()
			p.update.Data[kubeadm.Cluster.Key] = config
		}
		return p
	case editing, edited && o.lacksNames(wanted.CertSANs):
		p.edited, wanted.OutdatedInstanceIDs = true, o.instanceIDs()
	default:
		wanted.OutdatedInstanceIDs = slices.DeleteFunc(o.instanceIDs(), func(id string) bool { return !slices.Contains(earlier, id) })
	}
	for _, field := range differing {
		p.ignored = append(p.ignored, fault.Invalid("ControlPlaneDiffers", "spec.controlPlane is not in effect: the ConfigMap %s has %s. "+
			"Give the spec that too, which changes nothing. An edit of the spec after that is applied", kubeadm.Cluster.Name(), field))
	}
	p.applied = wanted
	return p
}

// lacksNames is true if the admin has put a name into kubeadm's config that no machine has had since.
func (o *Observation) lacksNames(names []string) bool {
	for _, server := range o.APIServers {
		if served := server.Certificate; served != nil && slices.ContainsFunc(names, func(name string) bool {
			return !slices.Contains(served.DNSNames, name) && served.VerifyHostname(name) != nil
		}) {
			return true
		}
	}
	return false
}

func (o *Observation) instanceIDs() (ids []string) {
	for _, m := range o.Members {
		if m.Instance != nil {
			ids = append(ids, m.Instance.ID)
		}
	}
	return ids
}

// editSettings gives the config all that is wanted, and takes away what only the spec before had. It returns the fields that
// change, with the values that they have now.
func editSettings(
	config string, has *kubeadm.Settings, before, wanted *v1alpha1.AppliedControlPlane,
) (_ string, changed []string, err error) {
	var errs [4]error
	note := func(field string, current ...string) string {
		changed = append(changed, fmt.Sprintf("%s %q", field, strings.Join(current, ", ")))
		return field
	}
	names := slices.DeleteFunc(slices.Clone(has.APIServer.CertSANs), func(name string) bool { return slices.Contains(before.CertSANs, name) })
	names = sortedSet(append(names, wanted.CertSANs...))
	if !slices.Equal(names, sortedSet(has.APIServer.CertSANs)) {
		config, errs[0] = kubeadm.Set(config, note("apiServer.certSANs", has.APIServer.CertSANs...), names)
	}
	if external := has.Etcd.External; external != nil && len(wanted.ExternalEtcdEndpoints) > 0 &&
		!slices.Equal(sortedSet(external.Endpoints), wanted.ExternalEtcdEndpoints) {
		config, errs[1] = kubeadm.Set(config, note("etcd.external.endpoints", external.Endpoints...), wanted.ExternalEtcdEndpoints)
	}
	// A field that leaves the spec goes back to its default, unless the config's value was not the spec's.
	if repository := has.ImageRepository; wanted.ImageRepository != repository && (wanted.ImageRepository != "" ||
		before.ImageRepository == repository) {
		config, errs[2] = kubeadm.Set(config, note("imageRepository", repository), wanted.ImageRepository)
	}
	validity := has.CertificateValidity()
	if validityOf(wanted) != validity && (wanted.CertificateValidity != "" || validityOf(before) == validity) {
		config, errs[3] = kubeadm.Set(config, note("certificateValidityPeriod", validity.String()), wanted.CertificateValidity)
	}
	return config, changed, errors.Join(errs[:]...)
}

func validityOf(settings *v1alpha1.AppliedControlPlane) time.Duration {
	validity, _ := time.ParseDuration(settings.CertificateValidity) // None reads as zero.
	return cmp.Or(validity, year)
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
