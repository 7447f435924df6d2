package doctor

import (
	"context"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/csr"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// approvalTime is how long a request may be pending before that is worth a word.
const approvalTime = 30 * time.Second

func (e *examination) checkGroups(ctx context.Context, n *notes) {
	var groups v1alpha1.NodeGroupList
	if err := e.client.List(ctx, &groups); !meta.IsNoMatchError(err) && n.looked("the NodeGroups", err) && len(groups.Items) > 0 {
		e.checkNodeGroups(ctx, n, groups.Items)
	}
	e.checkStatefulGroups(ctx, n)
	e.checkDrains(ctx, n)
}

func (e *examination) checkNodeGroups(ctx context.Context, n *notes, groups []v1alpha1.NodeGroup) {
	nodes := provider.IndexNodes(e.nodes)
	var instances map[string][]provider.Instance
	live := e.askCloud(ctx, n, "checking the NodeGroups against the cloud", func(ctx context.Context, connected stateful.Provider) error {
		observed, err := connected.Observe(ctx, groups)
		if err != nil {
			return err
		}
		for i := range groups {
			group, state := &groups[i], observed[i].Inspect(nil)
			problems := append([]*fault.Fault{state.Conflict, state.LaunchFailure}, state.Problems...)
			if e.nodes != nil && group.DeletionTimestamp == nil {
				problems = append(problems, provider.CheckJoined(state.Instances, nodes, group.JoinTimeout(), e.now)...)
			}
			n.addOf("NodeGroup "+group.Name, Problem, problems)
			n.addOf("NodeGroup "+group.Name, Warning, state.Warnings)
		}
		instances, err = connected.Instances(ctx, groups)
		return err
	})
	// A status is stale without an operator, but better than nothing.
	if e.operatorLeads || !live {
		for _, group := range groups {
			n.addRecorded("NodeGroup "+group.Name, group.Status.Findings)
		}
	}

	var evidence *csr.Evidence
	if live && e.nodes != nil {
		evidence = &csr.Evidence{Groups: groups, Instances: instances, Standalone: e.facts.Standalone, NodeOf: func(instance provider.Instance) (string, error) {
			if own := nodes.Of(instance); len(own) > 0 {
				return own[0].Name, nil
			}
			if i := slices.IndexFunc(e.nodes, func(node corev1.Node) bool { return slices.Contains(instance.NodeNames, node.Name) }); i >= 0 {
				return e.nodes[i].Name, nil
			}
			return "", nil
		}}
	}
	e.checkCertificates(ctx, n, evidence)
}

func (n *notes) addOf(group string, severity Severity, faults []*fault.Fault) {
	for _, f := range faults {
		if f != nil {
			n.add(severity, fault.New(f.Reason, "%s: %s", group, f.Message))
		}
	}
}

// addRecorded adds the findings in a group's status, but for those that checkDrains has afresh.
func (n *notes) addRecorded(group string, findings []v1alpha1.Finding) {
	for _, finding := range findings {
		severity := Warning
		if finding.Severity == v1alpha1.SeverityProblem {
			severity = Problem
		}
		if finding.Reason != drain.ReasonBlocked {
			n.addOf(group, severity, []*fault.Fault{{Reason: finding.Reason, Message: finding.Message}})
		}
	}
}

// checkCertificates judges each pending request as the approver does. Without evidence, it can judge only the form.
func (e *examination) checkCertificates(ctx context.Context, n *notes, evidence *csr.Evidence) {
	n.looked("the CertificateSigningRequests", cluster.ListInPages(ctx, e.client, func(page *certificatesv1.CertificateSigningRequestList) {
		for i := range page.Items {
			request := &page.Items[i]
			if !csr.Pending(request) {
				continue
			}
			claim, refusal := csr.Parse(request)
			if refusal == nil && evidence != nil {
				_, refusal = claim.Verify(*evidence)
			}
			severity, why := Problem, "it is in order, so the operator should approve it"
			switch {
			case refusal != nil && refusal.Reason == csr.ReasonUnknownInstance:
				severity, why = Warning, refusal.Message // It may be another approver's.
			case refusal != nil:
				why = refusal.Message
			case e.now.Sub(request.CreationTimestamp.Time) < approvalTime:
				continue
			case evidence == nil:
				severity, why = Warning, "its Events say why"
			}
			n.add(severity, fault.New("CertificatePending", "CertificateSigningRequest %s is pending: %s", request.Name, why))
		}
	}))
}

func (e *examination) checkDrains(ctx context.Context, n *notes) {
	for i := range e.nodes {
		if node := &e.nodes[i]; node.Annotations[drain.Annotation] != "" {
			held, err := drain.Held(ctx, e.client, node, e.now)
			n.looked("the pods of Node "+node.Name, err)
			n.add(Problem, held...)
		}
	}
}
