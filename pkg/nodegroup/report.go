package nodegroup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
)

// nodeLinger is how long a Node may still read Ready after its machine has gone.
const nodeLinger = 5 * time.Minute

// Report is the result of a pass.
type Report struct {
	group.Outcome
	// Status has the numbers. WithConditions adds the rest.
	Status v1alpha1.NodeGroupStatus
	// Finished is true once a deleted NodeGroup may go.
	Finished bool
}

// Unobserved is the report of a pass that could not read the group. The numbers stay as they were.
func Unobserved(object *v1alpha1.NodeGroup, err error) Report {
	return Report{Outcome: group.Outcome{}.With(err), Status: *object.Status.DeepCopy()}
}

// NewReport joins what was seen, planned and done.
func NewReport(o *Observation, plan Plan, result Result) Report {
	r := Report{Outcome: plan.Outcome, Status: o.count(plan), Finished: plan.RemoveFinalizer || result.Deleted}
	drains := slices.Clone(result.Drains)
	for i, progress := range drains {
		// A drain begins anew after each scale-up, which must not hide that it is blocked.
		surge := plan.Departures[i].Surge
		if surge != nil && progress.Wait != nil && progress.Wait.Reason == group.ReasonDrainBlocked {
			drains[i].Since = slices.MinFunc([]time.Time{progress.Since, surge.Since.Add(o.Group.JoinTimeout())}, time.Time.Compare)
		}
	}
	r.Outcome = drain.Report(r.Outcome, drains, o.Remember(result).LastEviction, o.Now).With(result.Errors...)

	if result.Deleted && !o.Cloud.External {
		if left := o.leftBehind(); left != nil && o.Now.Sub(o.Group.DeletionTimestamp.Time) > nodeLinger {
			r.Finished, r.Problems = false, append(r.Problems, mayOutlive(left))
		} else if left != nil {
			r.Finished = false
		}
	}
	return r
}

// leftBehind reports a Ready Node of a group that the cloud does not have. The credentials may be for another account or region.
func (o *Observation) leftBehind() *fault.Fault {
	nodes := o.Nodes.Labelled(o.Group.Name)
	if i := slices.IndexFunc(nodes, node.Usable); i >= 0 {
		return fault.New("GroupNotFound", "the cloud has no %s, yet the group's Node %s is Ready: check the region and the credentials' account",
			o.Cloud.CloudName, nodes[i].Name)
	}
	return nil
}

func (o *Observation) count(plan Plan) v1alpha1.NodeGroupStatus {
	status := *o.Group.Status.DeepCopy()
	status.CloudName, status.DesiredCapacity = o.Cloud.CloudName, o.Cloud.Capacity
	status.Resolved = o.Cloud.Resolved
	status.NextWindow = nil
	if !plan.NextWindow.IsZero() {
		status.NextWindow = new(metav1.NewTime(plan.NextWindow))
	}
	if plan.Owned {
		status.ClusterName = cmp.Or(status.ClusterName, o.ClusterName)
	} else if !o.Cloud.Exists && o.Cloud.Conflict == nil {
		status.ClusterName = ""
	}
	status.Instances, status.ReadyNodes = int32(len(o.Machines)), int32(o.all().count(isReady))
	status.UpToDateInstances = status.Instances - int32(o.all().count(isOutdated))
	return status
}

// WithConditions returns the whole status.
func (r Report) WithConditions(generation int64, now time.Time) v1alpha1.NodeGroupStatus {
	status := *r.Status.DeepCopy()
	status.ObservedGeneration, status.Findings = generation, r.Findings()
	atRest := fmt.Sprintf("%d of %d machines are Ready Nodes", status.ReadyNodes, status.DesiredCapacity)
	r.SetConditions(&status.Conditions, generation, atRest, now)
	return status
}
