package drain

import (
	"cmp"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
)

// stuckAfter is how long a group's drains may make no progress before that is a problem.
const stuckAfter = 10 * time.Minute

// Report returns the outcome with what a group's drains wait for. lastEviction is the group's, since Nodes that share
// a budget take turns, and one that waits for its turn is not stuck.
func Report(outcome group.Outcome, drains []Progress, lastEviction, now time.Time) group.Outcome {
	var blocked, waiting *fault.Fault
	for _, progress := range drains {
		if progress.Wait == nil {
			continue
		}
		waiting = cmp.Or(waiting, progress.Wait)
		stuck := now.Sub(progress.Since) > stuckAfter && now.Sub(lastEviction) > stuckAfter
		if stuck {
			outcome.Problems = append(outcome.Problems, fault.New(group.ReasonDrainBlocked, "%s", progress.Wait.Message))
		}
		if progress.Wait.Reason == group.ReasonDrainBlocked && blocked == nil {
			blocked = progress.Wait
			outcome.Warnings = append(outcome.Warnings, blocked)
		}
	}
	outcome.Wait = cmp.Or(blocked, waiting, outcome.Wait)
	return outcome
}
