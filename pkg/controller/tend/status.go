package tend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
)

const (
	maxFindings = 20
	maxMessage  = 1000
)

func truncate(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}

// SetConditions sets Ready, Progressing and Degraded. atRest is Ready's message when all is well.
func (g *Group[Object]) SetConditions(conditions *[]metav1.Condition, atRest string, now time.Time) {
	var problem *fault.Fault
	if len(g.Problems) > 0 {
		problem = g.Problems[0]
	}
	set := func(kind string, holds bool, why *fault.Fault) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: why.Reason, Message: truncate(why.Message, maxMessage),
			ObservedGeneration: g.Object.GetGeneration(), LastTransitionTime: metav1.NewTime(now),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(conditions, condition)
	}
	set(v1alpha1.ConditionReady, problem == nil && g.Wait == nil, cmp.Or(problem, g.Wait, fault.New("AsExpected", "%s", atRest)))
	set(v1alpha1.ConditionProgressing, g.busy(), cmp.Or(g.Wait, fault.New("AsExpected", "nothing is under way")))
	set(v1alpha1.ConditionDegraded, problem != nil, cmp.Or(problem, fault.New("AsExpected", "no problem was found")))
}

// Findings returns the problems, and then the warnings.
func (g *Group[Object]) Findings(warnings []*fault.Fault) (findings []v1alpha1.Finding) {
	add := func(severity v1alpha1.Severity, faults ...*fault.Fault) {
		for _, f := range faults {
			finding := v1alpha1.Finding{Severity: severity, Reason: f.Reason, Message: truncate(f.Message, maxMessage)}
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	add(v1alpha1.SeverityProblem, g.Problems...)
	if g.Wait != nil && g.Wait.Reason == drain.ReasonBlocked {
		add(v1alpha1.SeverityWarning, g.Wait)
	}
	add(v1alpha1.SeverityWarning, warnings...)
	if len(findings) > maxFindings {
		findings[maxFindings-1].Message += fmt.Sprintf(" (and %d more findings)", len(findings)-maxFindings)
		findings = findings[:maxFindings]
	}
	return findings
}

// UpdateStatus stores the Object's status, unless the Object has changed since it was read, and reports each
// finding that is new.
func (g *Group[Object]) UpdateStatus(ctx context.Context, before, after []v1alpha1.Finding) error {
	if err := g.Client.Status().Update(ctx, g.Object); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		g.Changed = true
		return nil
	} else if err != nil {
		return err
	}
	for _, finding := range after {
		if !slices.Contains(before, finding) {
			log.FromContext(ctx).Info(string(finding.Severity), g.LogKey, g.Object.GetName(), "reason", finding.Reason, "message", finding.Message)
			g.Recorder.Eventf(g.Object, nil, corev1.EventTypeWarning, finding.Reason, "Check", "%s", truncate(finding.Message, maxMessage))
		}
	}
	return nil
}
