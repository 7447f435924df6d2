// Package nodegroup is the engine for NodeGroups: Observe, then NewPlan, which is pure, then Act, then Report.
// The controller runs all four, provision runs them with no Nodes, and doctor and plan stop after the plan.
package nodegroup

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/jointoken"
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
	// Nodes is nil where there is no cluster to ask. The plan then touches no machine.
	Nodes *node.Index
	// StatefulGroups tell the control plane's version.
	StatefulGroups []*v1alpha1.StatefulNodeGroup
	// NotBefore is how old the provider's last reading of the group may be.
	NotBefore time.Time
	Now       time.Time
}

// ClaimFilter is a provider whose claims are on single machines, so that two clusters' may turn up in one group.
type ClaimFilter interface {
	// For returns a provider that leaves out the machines that another cluster has claimed, unless it takes their IDs.
	For(ours cluster.Identity, takes func(id string) bool) provider.Provider
}

// Memory is what one pass leaves to the next. Losing it delays a repair, and harms nothing.
type Memory struct {
	// WithoutNode has when each machine was first seen without a Node.
	WithoutNode map[string]time.Time
	// TokenID was last published at TokenPublished.
	TokenID        string
	TokenPublished time.Time
	LastEviction   time.Time
}

// Observation is all that a plan is made from.
type Observation struct {
	Group  *v1alpha1.NodeGroup
	Now    time.Time
	Memory Memory
	// ClusterName and Claim are those of this cluster.
	ClusterName string
	Claim       provider.Claim

	Cloud    provider.State
	Machines []*Machine
	Nodes    *node.Index

	// SpecProblems keep the spec from being applied. UserData is then nil.
	SpecProblems []*fault.Fault
	UserData     *provider.UserData
	// Seed is empty unless the machines may need a join token. NeedsSeed is true if it has yet to be made.
	Seed      jointoken.Seed
	NeedsSeed bool
}

// Observe returns what is known of the group, and the provider's handle on it.
func Observe(ctx context.Context, from Sources, object *v1alpha1.NodeGroup, memory Memory) (*Observation, provider.Group, error) {
	o := &Observation{
		Group: object, Now: from.Now, Memory: memory, Nodes: from.Nodes,
		ClusterName: from.Facts.ClusterName(), Claim: group.ClaimOf(from.Identity, object),
	}
	var userDataProblem *fault.Fault
	version, versionProblem := kubernetesVersion(&object.Spec, from)
	problem := cmp.Or(stored.Problem(object), group.CheckName(object.Status.ClusterName, from.Facts), versionProblem)
	if problem != nil {
		o.SpecProblems = append(o.SpecProblems, problem)
	} else if object.DeletionTimestamp == nil {
		userDataProblem = o.makeUserData(ctx, from, version)
	}
	if filter, ok := from.Provider.(ClaimFilter); ok {
		from.Provider = filter.For(from.Identity, func(id string) bool {
			return group.Adopting(object) ||
				from.Nodes != nil && slices.ContainsFunc(from.Nodes.Of(provider.Instance{ID: id}), cluster.NodeReady)
		})
	}
	cloud, err := from.Provider.Observe(ctx, object, o.UserData, from.NotBefore)
	if err == nil && o.UserData != nil && o.UserData.Doubt != nil && !cloud.State().UserDataInUse {
		userDataProblem, o.UserData = o.UserData.Doubt, nil
		cloud, err = from.Provider.Observe(ctx, object, nil, from.NotBefore)
	}
	if err != nil {
		return nil, nil, err
	}
	o.Cloud = cloud.State()
	if userDataProblem != nil {
		o.SpecProblems = append(o.SpecProblems, userDataProblem)
	}
	// Skip the provider's problems if the spec did not decode, since they would name values that the admin never wrote.
	if stored.Problem(object) == nil {
		o.SpecProblems = append(o.SpecProblems, o.Cloud.Problems...)
	}
	if len(o.SpecProblems) > 0 {
		o.UserData = nil
	}
	if launchesEarlierUserData := o.UserData == nil || o.Cloud.Record.Failure.Count > 0; launchesEarlierUserData && !o.Cloud.External {
		o.Seed, _ = jointoken.ReadSeed(ctx, from.Inputs) // Without a seed there is no token to renew.
	}
	o.reviewUserData()
	o.findMachines()
	return o, cloud, nil
}

func (o *Observation) reviewUserData() {
	review := userdata.NewReview(o.Group)
	o.Cloud.Instances = slices.Clone(o.Cloud.Instances)
	for i := range o.Cloud.Instances {
		review.Add(&o.Cloud.Instances[i], o.UserData)
	}
	o.Cloud.Warnings = slices.Concat(o.Cloud.Warnings, review.Warnings())
	if o.UserData != nil && o.UserData.Doubt != nil {
		o.Cloud.Warnings = append(o.Cloud.Warnings, o.UserData.Doubt)
	}
}

func (o *Observation) makeUserData(ctx context.Context, from Sources, version string) *fault.Fault {
	if !o.Group.MakesMachines() {
		return nil
	}
	maker := userdata.Maker{From: from.Inputs, Facts: from.Facts, Provider: from.Provider}
	maker.Token = func(object *v1alpha1.NodeGroup) (_ jointoken.Token, err error) {
		o.NeedsSeed = from.Nodes != nil && apierrors.IsNotFound(from.Inputs.Get(ctx, seedKey, &corev1.Secret{}))
		o.Seed, err = jointoken.ReadSeed(ctx, from.Inputs)
		return o.Seed.Token(object.Name, from.Now), err
	}
	resolved := *o.Group
	resolved.Spec.KubernetesVersion = version
	var err error
	o.UserData, err = maker.For(ctx, &resolved)
	if o.NeedsSeed {
		o.UserData = nil
	} else if err != nil {
		return fault.From(err, "UserDataMissing")
	}
	return nil
}

// Remember returns what the next pass should know of this one.
func (o *Observation) Remember(result Result) Memory {
	memory := o.Memory
	if result.PublishedToken != "" {
		memory.TokenID, memory.TokenPublished = result.PublishedToken, o.Now
	}
	for _, progress := range result.Drains {
		if progress.Evicted {
			memory.LastEviction = o.Now
		}
	}
	return memory
}
