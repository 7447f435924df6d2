package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/plan"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

// UpgradeOptions say how far Upgrade goes.
type UpgradeOptions struct {
	// DryRun only prints the plan. Without Wait, Upgrade returns once the masters' group has the version.
	DryRun, Wait bool
}

// Upgrade gives the cluster the file's versions of Kubernetes, and waits. The operator does the work, so it goes on if this is killed.
func Upgrade(ctx context.Context, options Options, how UpgradeOptions) error {
	r, err := open(ctx, options)
	if err != nil {
		return err
	}
	keys, err := r.foundation.ReadKeys(ctx, "ca.crt", "ca.key")
	if err != nil {
		return err
	}
	if host, _ := r.foundation.API(); host == "" || len(keys) < 2 {
		return fmt.Errorf("there is no cluster %s in %s: run `cluster create`", r.cluster.Name, r.cloud.Region())
	}
	api, err := r.connect(keys)
	if err != nil {
		return err
	}
	report, err := r.planUpgrade(ctx, api, func(context.Context, *cluster.Facts, cluster.Getter) (provider.Provider, error) {
		return r.cloud, nil
	})
	if err != nil {
		return err
	}
	if refusal := report.Refusal(); refusal != nil || how.DryRun {
		fmt.Fprint(r.Out, report.Text())
		return refusal
	}
	fmt.Fprint(r.Out, report.Changes())
	if err := r.setVersions(ctx, api, r.versions()[:1]); err != nil {
		return err
	}
	if !how.Wait {
		r.say("the operator upgrades the cluster: run this again without --wait=false to see it through")
		return nil
	}
	return r.followUpgrade(ctx, api)
}

// PlanUpgrade is `plan` for the file of a Cluster. Of that, only the versions count.
func PlanUpgrade(ctx context.Context, documents cluster.Files, live client.Reader, connect provider.Connect) (plan.Report, error) {
	path := documents[0].Path
	f, err := parseFile(path, documents)
	if err != nil {
		return plan.Report{}, err
	}
	return (&run{Options: Options{Path: path}, file: f}).planUpgrade(ctx, live, connect)
}

func (r *run) planUpgrade(ctx context.Context, live client.Reader, connect provider.Connect) (plan.Report, error) {
	if err := errors.Join(r.check()...); err != nil {
		return plan.Report{}, fmt.Errorf("%s: %w", r.Path, err)
	}
	live = stored.Reader{Reader: live}
	facts, err := cluster.Read(ctx, live, cluster.Release{})
	if err != nil {
		return plan.Report{}, fmt.Errorf("reading the cluster: %w", err)
	} else if facts.ClusterName() != r.cluster.Name {
		return plan.Report{}, fmt.Errorf("%s is of cluster %s, and the API server is that of %s", r.Path, r.cluster.Name, facts.ClusterName())
	}
	var objects []client.Object
	for _, wanted := range r.versions() {
		current := wanted.object()
		err := live.Get(ctx, client.ObjectKeyFromObject(current), current)
		if apierrors.IsNotFound(err) && wanted.name != mastersName {
			continue
		} else if err != nil {
			return plan.Report{}, fmt.Errorf("reading %s %s: %w", wanted.kind, wanted.name, err)
		}
		spec, _, _ := unstructured.NestedMap(current.Object, "spec") // The CRD requires it.
		maps.Copy(spec, wanted.fields)
		proposed := wanted.object()
		proposed.Object["spec"], objects = spec, append(objects, proposed)
	}
	files, err := asFiles(r.Path, objects)
	if err != nil {
		return plan.Report{}, err
	}
	return plan.Make(ctx, files, live, connect)
}

// groupVersion is the only part of a group that an upgrade changes, since the rest may be newer than the file.
type groupVersion struct {
	kind, name string
	// fields are a merge patch of the spec.
	fields map[string]any
}

func (v groupVersion) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v.kind))
	object.SetName(v.name)
	return object
}

// versions begin with the masters'.
func (f *file) versions() []groupVersion {
	const own, followed = "kubernetesVersion", "kubernetesVersionFrom"
	all := []groupVersion{{"StatefulNodeGroup", mastersName, map[string]any{own: f.cluster.Spec.KubernetesVersion}}}
	for _, workers := range f.groups.Workers {
		if version := workers.Spec.KubernetesVersion; version != "" {
			all = append(all, groupVersion{"NodeGroup", workers.Name, map[string]any{own: version, followed: nil}})
		} else if workers.MakesMachines() {
			all = append(all, groupVersion{"NodeGroup", workers.Name, map[string]any{own: nil, followed: mastersName}})
		}
	}
	return all
}

func (r *run) setVersions(ctx context.Context, api client.Client, versions []groupVersion) error {
	return r.await(ctx, func() ([]string, error) {
		for _, wanted := range versions {
			patch, _ := json.Marshal(map[string]any{"spec": wanted.fields}) // Plain data always marshals.
			object := wanted.object()
			err := api.Get(ctx, client.ObjectKeyFromObject(object), object)
			before := object.GetGeneration()
			if err == nil {
				err = api.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), fieldOwner)
			}
			if client.IgnoreNotFound(err) != nil {
				return apiWait(err)
			} else if object.GetGeneration() != before {
				r.say("give %s %s the file's version", wanted.kind, wanted.name)
			}
		}
		return nil, nil
	})
}

// apiWait allows for an API server that is being replaced.
func apiWait(err error) ([]string, error) {
	if err == nil || apierrors.IsInvalid(err) {
		return nil, err
	}
	return []string{"the API does not answer: " + etcd.Unreachable(err).Error()}, nil
}

// followUpgrade gives the workers their versions only once the control plane has its own.
func (r *run) followUpgrade(ctx context.Context, api client.Client) error {
	version := r.cluster.Spec.KubernetesVersion
	if err := r.await(ctx, func() ([]string, error) { return pollUpgrade(ctx, api, version) }); err != nil {
		return err
	}
	if err := r.foundation.RecordVersion(ctx, r.change); err != nil {
		return err
	}
	if err := r.setVersions(ctx, api, r.versions()[1:]); err != nil {
		return err
	}
	if err := r.await(ctx, func() ([]string, error) { return r.pollKubelets(ctx, api) }); err != nil {
		return err
	}
	r.say("has Kubernetes %s", version)
	return nil
}

// refusals are the reasons for which the operator does not go on with an upgrade until the admin has acted.
var refusals = []string{
	"KubernetesDowngrade", "KubernetesMinorSkipped", "KubeletSkew", "BackupMissing", "UnsupportedKubernetesVersion", "VersionNotReached",
	"UpgradeStalled", "ClusterRestored",
}

func pollUpgrade(ctx context.Context, api client.Client, version string) ([]string, error) {
	var masters v1alpha1.StatefulNodeGroup
	if err := api.Get(ctx, client.ObjectKey{Name: mastersName}, &masters); err != nil {
		return apiWait(err)
	}
	status, name := masters.Status, "StatefulNodeGroup "+mastersName
	if status.ObservedGeneration != masters.Generation {
		return []string{"the operator has not seen the change yet"}, nil
	}
	var waits []string
	degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
	for _, finding := range status.Findings {
		// Wait five minutes, since one failed check of an old machine gives this reason too.
		stuck := finding.Reason == "MemberUnhealthy" && degraded != nil && time.Since(degraded.LastTransitionTime.Time) > 5*time.Minute
		if stuck || slices.Contains(refusals, finding.Reason) {
			return nil, fault.Invalid(finding.Reason, "the upgrade has stopped: %s: %s", name, finding.Message)
		} else if finding.Severity == v1alpha1.SeverityProblem || finding.Reason == "BackupFailed" {
			waits = append(waits, name+": "+finding.Message)
		}
	}
	if status.KubernetesVersion == version && status.Upgrade == nil && int(status.UpToDateMembers) == len(masters.Spec.Members) &&
		status.Replacing == nil {
		return nil, nil
	}
	if progress := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionProgressing); progress != nil {
		waits = append(waits, name+": "+progress.Message)
	}
	return waits, nil
}

// pollKubelets goes by the Nodes, since the status of a group that follows the masters may be from before they moved.
func (r *run) pollKubelets(ctx context.Context, api client.Client) (waits []string, _ error) {
	var groups v1alpha1.NodeGroupList
	var nodes corev1.NodeList
	if err := cmp.Or(api.List(ctx, &groups), api.List(ctx, &nodes, client.HasLabels{v1alpha1.NodeGroupLabel})); err != nil {
		return apiWait(err)
	}
	var later []string
	for _, workers := range groups.Items {
		version := workers.Spec.KubernetesVersion
		if workers.Spec.KubernetesVersionFrom == mastersName {
			version = r.cluster.Spec.KubernetesVersion
		}
		progress := meta.FindStatusCondition(workers.Status.Conditions, v1alpha1.ConditionReady)
		behind := version != "" && slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool {
			return n.Labels[v1alpha1.NodeGroupLabel] == workers.Name && n.Status.NodeInfo.KubeletVersion != version
		})
		switch {
		case !behind || progress == nil:
		case progress.Reason == group.ReasonPaused, progress.Reason == group.ReasonOutsideWindow:
			later = append(later, "NodeGroup "+workers.Name+" follows later: "+progress.Message)
		case progress.Status == metav1.ConditionTrue:
			waits = append(waits, "NodeGroup "+workers.Name+" has Nodes of another version")
		default:
			waits = append(waits, "NodeGroup "+workers.Name+": "+progress.Message)
		}
	}
	if len(waits) == 0 && len(later) > 0 {
		r.warn("%s", strings.Join(later, "; "))
	}
	return waits, nil
}
