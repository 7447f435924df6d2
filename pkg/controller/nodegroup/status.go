package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet/drain"
)

const (
	maxFindings = 20
	maxMessage  = 1000
)

func truncate(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}

// status derives the whole status from what the pass saw. If it saw nothing, the numbers stay as they were.
func (g *group) status() v1alpha1.NodeGroupStatus {
	status := *g.object.Status.DeepCopy()
	if g.cloud != nil {
		g.count(&status)
	}
	if g.wait == nil && len(g.problems) == 0 && status.ReadyNodes < status.DesiredCapacity {
		g.wait = fault.New("WaitingForNodes", "%d of %d machines are Ready Nodes", status.ReadyNodes, status.DesiredCapacity)
	}
	status.Findings = g.findings()

	atRest := fault.New("AsExpected", "%d of %d machines are Ready Nodes", status.ReadyNodes, status.DesiredCapacity)
	var problem *fault.Fault
	if len(g.problems) > 0 {
		problem = g.problems[0]
	}
	set := func(kind string, holds bool, why *fault.Fault) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: why.Reason, Message: truncate(why.Message, maxMessage),
			ObservedGeneration: g.object.Generation, LastTransitionTime: metav1.NewTime(g.Clock.Now()),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(v1alpha1.ConditionReady, problem == nil && g.wait == nil, cmp.Or(problem, g.wait, atRest))
	set(v1alpha1.ConditionProgressing, g.wait != nil && g.wait.Reason != errUnmanaged.Reason, cmp.Or(g.wait, fault.New("AsExpected", "nothing is under way")))
	set(v1alpha1.ConditionDegraded, problem != nil, cmp.Or(problem, fault.New("AsExpected", "no problem was found")))
	return status
}

func (g *group) count(status *v1alpha1.NodeGroupStatus) {
	status.CloudName, status.DesiredCapacity, status.Instances = g.state.CloudName, g.state.Capacity, int32(len(g.state.Instances))
	status.UpToDateInstances, status.ReadyNodes = 0, 0
	nodes := g.nodeStates()
	for _, instance := range g.state.Instances {
		if !instance.Outdated {
			status.UpToDateInstances++
		}
		if nodes[instance.ID].Ready {
			status.ReadyNodes++
		}
	}
	// Raising minSize has raised the capacity since it was read.
	if !g.deleting() && g.changed && len(g.problems) == 0 {
		status.DesiredCapacity = max(status.DesiredCapacity, g.object.Spec.MinSize)
	}
}

func (g *group) findings() (findings []v1alpha1.Finding) {
	add := func(severity v1alpha1.Severity, faults ...*fault.Fault) {
		for _, f := range faults {
			finding := v1alpha1.Finding{Severity: severity, Reason: f.Reason, Message: truncate(f.Message, maxMessage)}
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	add(v1alpha1.SeverityProblem, g.problems...)
	if g.wait != nil && g.wait.Reason == drain.ReasonBlocked {
		add(v1alpha1.SeverityWarning, g.wait)
	}
	add(v1alpha1.SeverityWarning, g.state.Warnings...)
	if len(findings) > maxFindings {
		findings[maxFindings-1].Message += fmt.Sprintf(" (and %d more findings)", len(findings)-maxFindings)
		findings = findings[:maxFindings]
	}
	return findings
}

func (g *group) writeStatus(ctx context.Context) error {
	before, after := g.object.Status, g.status()
	if g.gone || equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	g.object.Status = after
	if err := g.client.Status().Update(ctx, g.object); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		g.changed = true
		return nil
	} else if err != nil {
		return err
	}
	for _, finding := range after.Findings {
		if !slices.Contains(before.Findings, finding) {
			log.FromContext(ctx).Info(string(finding.Severity), "nodeGroup", g.object.Name, "reason", finding.Reason, "message", finding.Message)
			g.recorder.Eventf(g.object, nil, corev1.EventTypeWarning, finding.Reason, "Check", "%s", truncate(finding.Message, maxMessage))
		}
	}
	return nil
}
