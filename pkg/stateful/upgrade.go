package stateful

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/semver"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

// stageTimeout is for the stages that no member's own time to start bounds.
const stageTimeout = 20 * time.Minute

// upgradePlan is where a change of spec.kubernetesVersion stands. The operator replaces the masters. Once all have the
// version, one of them moves kubeadm's config and the add-ons.
type upgradePlan struct {
	// version and record are for the status.
	version          string
	record           *v1alpha1.UpgradeStatus
	refusal, stalled *fault.Fault
	// wait is set while an upgrade is pending. With early, no machine of the new version may be launched yet.
	wait  *fault.Fault
	early bool
}

// configuredVersion is the one in kubeadm's config, which moves when all masters have.
func (o *Observation) configuredVersion() string {
	if o.kubeadm != nil && semver.IsValid(o.kubeadm.KubernetesVersion) {
		return o.kubeadm.KubernetesVersion
	}
	return o.Group.Status.KubernetesVersion
}

func (o *Observation) planUpgrade() upgradePlan {
	current, wanted := o.configuredVersion(), o.Group.Spec.KubernetesVersion
	if current == "" || wanted == "" {
		return upgradePlan{version: current}
	}
	p := upgradePlan{version: cmp.Or(o.Group.Status.KubernetesVersion, current), record: o.Group.Status.Upgrade.DeepCopy()}
	reached := o.reachedVersion(current)
	if p.record != nil {
		p.record.Reached = reached
	}
	p.refusal = checkVersions(current, reached, wanted)
	if p.refusal != nil {
		return p
	}
	// Forget a recorded upgrade that was reverted, or that has ended while another is wanted. Any other goes on with the new target,
	// since its first master may be down.
	if p.record != nil && p.record.To != wanted && (wanted == current || p.record.To == current) {
		p.record = nil
	}
	if p.record == nil {
		return o.beginUpgrade(current, wanted)
	}
	if kubeadm.Minor(p.record.To) != kubeadm.Minor(wanted) {
		p.refusal = o.checkUpgrade(current, wanted)
		if p.refusal != nil {
			return p
		}
	}
	p.record.To = wanted
	stage, awaited := o.upgradeStage(p.record, current)
	if stage == "" {
		return upgradePlan{version: wanted}
	}
	if stage != p.record.Stage {
		p.record.StageSince = metav1.NewTime(o.Now.Truncate(time.Second))
	} else if stage != v1alpha1.StageMasters && o.Now.Sub(p.record.StageSince.Time) > stageTimeout {
		p.stalled = fault.New("UpgradeStalled", "the upgrade has been at the stage %s for over %.0f minutes: %s",
			stage, stageTimeout.Minutes(), awaited)
	}
	p.record.Stage, p.early, p.wait = stage, stage == v1alpha1.StageBackup, upgrading(wanted, awaited)
	return p
}

func upgrading(version, awaited string) *fault.Fault {
	return fault.New("Upgrading", "upgrading to Kubernetes %s: %s", version, awaited)
}

// reachedVersion is the latest that has written to etcd, as far as is known.
func (o *Observation) reachedVersion(current string) string {
	versions := []string{current}
	if record := o.Group.Status.Upgrade; record != nil {
		versions = append(versions, record.Reached)
	}
	for _, server := range o.APIServers {
		versions = append(versions, server.Version)
	}
	return slices.MaxFunc(versions, semver.Compare)
}

func checkVersions(current, reached, wanted string) *fault.Fault {
	switch minor := kubeadm.Minor(wanted); {
	case minor < kubeadm.Minor(reached):
		return fault.Invalid("KubernetesDowngrade", "spec.kubernetesVersion is %s, and the cluster has run %s, whose data an earlier minor "+
			"version may not read: put the version back, or restore a backup from before that upgrade", wanted, reached)
	case minor > kubeadm.Minor(current)+1:
		return fault.Invalid("KubernetesMinorSkipped", "spec.kubernetesVersion is %s, and the cluster has %s and moves one minor version "+
			"at a time: upgrade to 1.%d first", wanted, current, kubeadm.Minor(current)+1)
	}
	return nil
}

func (o *Observation) beginUpgrade(current, wanted string) upgradePlan {
	p := upgradePlan{version: current}
	if wanted == current {
		return p
	}
	p.refusal = o.checkUpgrade(current, wanted)
	if p.refusal != nil {
		return p
	}
	p.early = true
	p.wait = upgrading(wanted, "taking a backup")
	if o.Group.RunsEtcd() && o.Etcd == nil && o.EtcdFault == nil {
		return p // A forecast has not asked etcd.
	}
	if obstacle := o.unhealthy(""); obstacle != "" {
		p.wait = upgrading(wanted, "it begins once all members are healthy, and "+obstacle+". To repair one, put the version back first")
		return p
	}
	now := metav1.NewTime(o.Now.Truncate(time.Second))
	p.record = &v1alpha1.UpgradeStatus{To: wanted, StartedAt: now, Stage: v1alpha1.StageBackup, StageSince: now}
	return p
}

func (o *Observation) checkUpgrade(current, wanted string) *fault.Fault {
	if !slices.ContainsFunc(o.Members, func(m Member) bool { return m.VolumeID != "" }) {
		return fault.Invalid("KubernetesVersionDiffers", "spec.kubernetesVersion is %s, and new masters must join with the cluster's: "+
			"set it to %s, and upgrade afterwards", wanted, current)
	}
	for _, node := range o.Nodes.All {
		switch kubelet := node.Status.NodeInfo.KubeletVersion; {
		case kubeadm.Minor(kubelet) > kubeadm.Minor(wanted):
			return fault.Invalid("KubeletSkew", "Node %s has the kubelet %s, which is ahead of an API server of %s: replace that Node first",
				node.Name, kubelet, wanted)
		case kubelet != "" && kubeadm.Minor(kubelet) < kubeadm.Minor(wanted)-kubeadm.KubeletSkew:
			return fault.Invalid("KubeletSkew", "Node %s has the kubelet %s, which is more than %d minor versions behind %s: upgrade that "+
				"Node's group first", node.Name, kubelet, kubeadm.KubeletSkew, wanted)
		}
	}
	if o.backupsGroup() == nil && !o.skipsBackup() {
		return fault.Invalid("BackupMissing", "an upgrade begins with a backup, and no group with this cluster's etcd has spec.backup: set "+
			"that, or take a snapshot yourself and annotate this group %s=%s", v1alpha1.UpgradeWithoutBackupAnnotation, wanted)
	}
	return o.operands.unsupported
}

func (o *Observation) skipsBackup() bool {
	return o.Group.Annotations[v1alpha1.UpgradeWithoutBackupAnnotation] == o.Group.Spec.KubernetesVersion
}

// backupsGroup returns the group that backs up these masters' etcd, or nil.
func (o *Observation) backupsGroup() *v1alpha1.StatefulNodeGroup {
	for _, store := range append([]*v1alpha1.StatefulNodeGroup{o.Group}, o.Others...) {
		if store.Spec.Backup != nil && storesIn(o.Group, store) {
			return store
		}
	}
	return nil
}

// upgradeStage returns no stage at the end. It notes the backup in the record.
func (o *Observation) upgradeStage(record *v1alpha1.UpgradeStatus, current string) (_ v1alpha1.UpgradeStage, awaited string) {
	if record.Stage == v1alpha1.StageBackup && !o.skipsBackup() {
		last := cmp.Or(o.backupsGroup(), o.Group).Status.Backup
		if last == nil || last.Time == nil || last.Time.Before(&record.StartedAt) {
			return v1alpha1.StageBackup, "taking a backup"
		}
		record.Backup = last.Name
	}
	for _, m := range o.Members {
		if current != record.To && !m.Departing && (o.APIServers[m.Name].Version != record.To || o.Trouble(m) != "") {
			return v1alpha1.StageMasters, "member " + m.Name + " does not serve it yet"
		}
	}
	switch {
	case current != record.To:
		return v1alpha1.StageAddons, "a master moves kube-proxy, CoreDNS and kubeadm's config, and says more in " +
			"`journalctl -u cluster-member-maintenance`"
	case o.operands.awaited != "":
		return v1alpha1.StageCloudControllers, o.operands.awaited
	}
	return "", ""
}

// versionNotReached is for a machine that is as specified and serves another version. Its successors would do the same.
func (o *Observation) versionNotReached() *fault.Fault {
	wanted := o.Group.Spec.KubernetesVersion
	for _, m := range o.Members {
		served := o.APIServers[m.Name].Version
		if wanted != "" && served != "" && served != wanted && m.Instance != nil && !m.Instance.Outdated && !m.Departing {
			return fault.New("VersionNotReached", "member %s serves Kubernetes %s on a machine that should have %s, so no other is replaced: "+
				"give the group this release's program, and user data that has .InstallScript and .EnvironmentFile", m.Name, served, wanted)
		}
	}
	return nil
}

// operands is how the CCM and the autoscaler stand to the spec's version. Another controller moves them.
type operands struct {
	unsupported *fault.Fault
	awaited     string
}

func observeOperands(ctx context.Context, from Sources, current, version string) (o operands) {
	known, _ := platform.For(from.Facts)
	if known == nil {
		return o
	}
	images := from.Facts.Images.ForKubernetes(kubeadm.Minor(version))
	for _, operand := range []struct {
		name, key string
		// needed marks one without which no new Node starts.
		needed bool
	}{{known.Workload(), known.Image.Key, true}, {render.AutoscalerBundle, cluster.AutoscalerImageKey, false}} {
		var deployment appsv1.Deployment
		if err := from.Inputs.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: operand.name}, &deployment); err != nil {
			continue
		}
		image, err := images.Get(operand.key, "")
		running, status := deployment.Spec.Template.Spec.Containers[0].Image, deployment.Status
		// A forecast does not know which images the admin has named, and goes by what runs.
		before, _ := from.Facts.Images.ForKubernetes(kubeadm.Minor(current)).Get(operand.key, "")
		switch {
		case !operand.needed && from.Facts.Settings.Autoscaler.Image != "", from.Nodes == nil && running != before:
		case err != nil:
			o.unsupported = fault.From(err, "InvalidImages")
		case running != image, status.ObservedGeneration != deployment.Generation,
			status.UpdatedReplicas != status.Replicas, operand.needed && status.AvailableReplicas == 0:
			o.awaited = cmp.Or(o.awaited, fmt.Sprintf("Deployment %s/%s moves to %s", cluster.Namespace, operand.name, image))
		}
	}
	return o
}

// forecastUpgrade returns nil if the version stays.
func (o *Observation) forecastUpgrade(p upgradePlan) *group.Upgrade {
	if p.wait == nil {
		return nil
	}
	upgrade := &group.Upgrade{From: p.version, To: o.Group.Spec.KubernetesVersion, Steps: []string{
		"a backup", "the masters, one at a time", "kubeadm's config, kube-proxy and CoreDNS", "the CCM and the autoscaler", "the workers",
	}}
	if o.skipsBackup() {
		upgrade.Steps = upgrade.Steps[1:]
	}
	return upgrade
}
