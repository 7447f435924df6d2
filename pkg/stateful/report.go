package stateful

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
)

// Report is the result of a pass.
type Report struct {
	group.Outcome
	// Status has the members. WithConditions adds the rest.
	Status v1alpha1.StatefulNodeGroupStatus
	// Finished is true once a deleted group may go.
	Finished bool
}

// Unobserved is the report of a pass that could not read the group. The members stay as they were.
func Unobserved(object *v1alpha1.StatefulNodeGroup, err error) Report {
	return Report{Outcome: group.Outcome{}.With(err), Status: *object.Status.DeepCopy()}
}

// NewReport joins what was seen, planned and done.
func NewReport(o *Observation, plan Plan, result Result) Report {
	r := Report{Outcome: plan.Outcome, Status: *o.Group.Status.DeepCopy(), Finished: plan.RemoveFinalizer || result.Deleted}
	r.Status.Resolved, r.Status.Backup, r.Status.CertificatesExpireAt = o.Resolved, o.backupStatus(), o.firstExpiry()
	r.Warnings = slices.Concat(r.Warnings, result.Warnings)
	if status := plan.ControlPlane; status != nil {
		r.Status.KubernetesVersion, r.Status.Upgrade, r.Status.ControlPlane = status.Version, status.Upgrade, status.Applied
	}
	if plan.AddFinalizer {
		r.Status.ClusterName = cmp.Or(r.Status.ClusterName, o.ClusterName)
	}
	if result.Applying {
		r.Wait = fault.New("Applying", "bringing the members' cloud objects in line with the spec")
	} else if plan.Step != nil {
		r.Status.Replacing = plan.Step.Replacing
	}
	r.Outcome = drain.Report(r.Outcome, result.Drains, time.Time{}, o.Now).With(result.Errors...)

	r.Status.Members, r.Status.HealthyMembers, r.Status.UpToDateMembers = nil, 0, 0
	for _, m := range o.Members {
		described := o.describe(m)
		r.Status.Members = append(r.Status.Members, described)
		if m.Departing {
			continue
		}
		if m.Instance != nil && !m.Instance.Outdated {
			r.Status.UpToDateMembers++
		}
		if described.Healthy {
			r.Status.HealthyMembers++
		} else if r.Wait == nil && len(r.Problems) == 0 {
			r.Wait = o.waitFor(m)
		}
	}
	return r
}

func (v *View) describe(m Member) v1alpha1.MemberStatus {
	trouble := v.Trouble(m)
	described := v1alpha1.MemberStatus{Name: m.Name, Zone: m.Zone, VolumeID: m.VolumeID, Healthy: trouble == "", Message: trouble}
	if m.Address.IsValid() {
		described.Address = m.Address.String()
	}
	if m.Instance != nil {
		described.InstanceID = m.Instance.ID
	}
	return described
}

func (v *View) waitFor(m Member) *fault.Fault {
	if m.Attached && v.EtcdFault != nil {
		return v.EtcdFault
	}
	return fault.New("WaitingForMembers", "member %s is not healthy: %s", m.Name, v.Trouble(m))
}

// WithConditions returns the whole status.
func (r Report) WithConditions(generation int64, now time.Time) v1alpha1.StatefulNodeGroupStatus {
	status := *r.Status.DeepCopy()
	status.ObservedGeneration, status.Findings = generation, r.Findings()
	r.SetConditions(&status.Conditions, generation, fmt.Sprintf("all %d members are healthy", status.HealthyMembers), now)
	return status
}

// NeighbourReplacing tells whether one of others shares the group's etcd and has announced a replacement.
func (o *Observation) NeighbourReplacing(others []*v1alpha1.StatefulNodeGroup) bool {
	view := *o.View
	view.Others = others
	return view.neighbourReplacing() != ""
}
