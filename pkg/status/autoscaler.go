package status

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// AutoscalerAvailable is there while a NodeGroup needs the autoscaler. It never blocks an upgrade.
const AutoscalerAvailable configv1.ClusterStatusConditionType = "AutoscalerAvailable"

// Autoscaler returns that condition. workload is nil only if problems say why there is none.
func Autoscaler(workload *Workload, problems []*fault.Fault) Condition {
	if workload != nil {
		problems = append(problems, workload.Problems...)
	}
	if len(problems) > 0 {
		return NewCondition(AutoscalerAvailable, false, problems[0].Reason, summarize(problems))
	}
	return NewCondition(AutoscalerAvailable, true, asExpected, workload.Summary())
}
