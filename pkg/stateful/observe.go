package stateful

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

// Sources are what a group is observed through.
type Sources struct {
	Inputs   cluster.Getter
	Facts    *cluster.Facts
	Identity cluster.Identity
	Provider provider.Provider
	// Nodes is nil where there is no cluster to ask. etcd is then not asked either, and the plan touches no machine.
	Nodes *node.Index
	// Pods lists pods, and is nil where Nodes is.
	Pods client.Reader
	// Others are the cluster's other groups.
	Others  []*v1alpha1.StatefulNodeGroup
	Backups Backups
	Now     time.Time
}

// Observation is all that a plan is made from.
type Observation struct {
	*View
	Now time.Time
	// ClusterName and Claim are those of this cluster.
	ClusterName string
	Claim       provider.Claim
	Nodes       *node.Index

	// SpecProblems keep the spec from being applied.
	SpecProblems, CloudWarnings []*fault.Fault
	UserData                    UserData
	Resolved                    v1alpha1.Resolved
	ofVolumes                   []*fault.Fault
	Restoring                   bool
	Backups                     Backups

	provider Provider
	// kubeadm is the cluster's config. It is nil for the role Etcd, without a cluster, or for the reason in kubeadmFault.
	kubeadm       *kubeadm.Settings
	kubeadmHolder *corev1.ConfigMap
	kubeadmFault  *fault.Fault
	operands      operands
	certificates  []certificate
	renewals      []Renewal
}

// Observe returns what is known of the group, and the provider's handle on it.
func Observe(ctx context.Context, from Sources, object *v1alpha1.StatefulNodeGroup) (*Observation, Group, error) {
	deleting := object.DeletionTimestamp != nil
	if refusal := CheckCluster(object, from.Facts); refusal != nil && !deleting {
		return nil, nil, refusal
	}
	members, ok := from.Provider.(Provider)
	if !ok {
		return nil, nil, fault.Invalid("PlatformUnsupported", "platform %s has no StatefulNodeGroups", from.Facts.Platform().Type)
	}
	cloud, err := members.ObserveMembers(ctx, object)
	if err != nil {
		return nil, nil, err
	}
	o := &Observation{Now: from.Now, ClusterName: from.Facts.ClusterName(), Claim: group.ClaimOf(from.Identity, object), Nodes: from.Nodes}
	o.provider, o.Backups = members, from.Backups
	// Leave the object's UID out of the claim. Members need not be Nodes, so a recreated group could not prove that they are its
	// own.
	o.Claim.Object = ""
	problem := cmp.Or(stored.Problem(object), group.CheckName(object.Status.ClusterName, from.Facts))
	if problem != nil {
		o.SpecProblems = append(o.SpecProblems, problem)
	} else if !deleting {
		maker := userdata.Maker{From: from.Inputs, Facts: from.Facts, Provider: members}
		o.UserData, err = maker.ForMembers(ctx, object, members.MemberEnvironment())
		if err != nil {
			o.SpecProblems = append(o.SpecProblems, fault.From(err, "UserDataMissing"))
		}
	}
	state := o.inspect(cloud)
	review := userdata.NewReview(object)
	for _, m := range state.Members {
		review.Add(m.Instance, o.UserData[m.Name])
	}
	o.CloudWarnings = slices.Concat(state.Warnings, review.Warnings())
	// Skip the provider's problems if the spec did not decode, since they would name values that the admin never wrote.
	if stored.Problem(object) == nil {
		o.SpecProblems = append(o.SpecProblems, state.Problems...)
	}
	o.View, o.Resolved, o.Restoring = &View{Group: object, Members: state.Members}, state.Resolved, state.Restoring
	if from.Nodes != nil {
		o.View = Probe(ctx, from.Inputs, object, state.Members)
	}
	o.Others, o.ofVolumes = from.Others, state.OfVolumes
	if object.Spec.Role == v1alpha1.RoleControlPlane && !deleting {
		o.observeControlPlane(ctx, from)
	}
	if from.Nodes != nil && !deleting {
		o.observeCertificates(ctx, from.Inputs)
	}
	if deleting && o.Etcd != nil {
		o.askWhatIsStored(ctx, from.Identity)
	}
	return o, cloud, nil
}

func (o *Observation) observeControlPlane(ctx context.Context, from Sources) {
	o.readKubeadm(ctx, from.Inputs)
	if version := o.Group.Spec.KubernetesVersion; version != "" && version != o.Group.Status.KubernetesVersion {
		o.operands = observeOperands(ctx, from, o.configuredVersion(), version)
	}
	for _, m := range o.Members {
		if applied := o.Group.Status.ControlPlane; applied != nil && m.Instance != nil && slices.Contains(applied.OutdatedInstanceIDs,
			m.Instance.ID) {
			m.Instance.Outdated = true
		}
	}
	if applied := o.Group.Status.ControlPlane; from.Pods != nil && (o.Group.Status.Upgrade != nil ||
		applied != nil && len(applied.OutdatedInstanceIDs) > 0) {
		o.checkNewMasters(ctx, from.Pods)
	}
}

// inspect refuses user data that looks like a mistake, unless a member's machine has it already.
func (o *Observation) inspect(cloud Group) State {
	state := cloud.Inspect(o.UserData)
	var doubt *fault.Fault
	for _, data := range o.UserData {
		doubt = cmp.Or(doubt, data.Doubt)
	}
	if doubt == nil {
		return state
	}
	if slices.ContainsFunc(state.Members, func(m Member) bool {
		return o.UserData[m.Name] != nil && m.Instance != nil && m.Instance.Revision != "" && !m.Instance.Outdated
	}) {
		state.Warnings = append(state.Warnings, doubt)
		return state
	}
	o.SpecProblems, o.UserData = append(o.SpecProblems, doubt), nil
	return cloud.Inspect(nil)
}

func (o *Observation) nodesOf(members ...Member) (nodes []*corev1.Node) {
	for _, m := range members {
		if m.Instance != nil && o.Nodes != nil {
			nodes = append(nodes, o.Nodes.Of(*m.Instance)...)
		}
	}
	return nodes
}

// evidence has a claim of another cluster, if any member has one.
func (o *Observation) evidence() group.Evidence {
	e := group.Evidence{Ours: o.Claim, Known: slices.ContainsFunc(o.nodesOf(o.Members...), node.Usable)}
	for _, m := range o.Members {
		if m.Claim != (provider.Claim{}) && (e.Stored == provider.Claim{} || m.Claim != o.Claim) {
			e.Stored = m.Claim
		}
	}
	return e
}

// CheckOwnership says why the members are not this cluster's to change, or returns nil.
func (o *Observation) CheckOwnership() *fault.Fault {
	return group.CheckOwnership(o.Group, o.evidence())
}

// accepted returns the observation as it will be once the admin has accepted a restore.
func (o *Observation) accepted() *Observation {
	accepted, view := *o, *o.View
	view.Members, accepted.View = slices.Clone(o.Members), &view
	for i := range view.Members {
		view.Members[i].Claim.Restored = ""
	}
	return &accepted
}

// Claimed tells whether every member that has a machine has this cluster's claim.
func (o *Observation) Claimed() bool {
	return !slices.ContainsFunc(o.Members, func(m Member) bool { return m.Instance != nil && !m.Departing && m.Claim != o.Claim })
}
