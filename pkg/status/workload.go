package status

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

const reasonNoPod = "NoPodAvailable"

// Workload is the state of a Deployment or DaemonSet.
type Workload struct {
	Name              string
	Wanted, Available int32
	// Essential marks the workload whose pods make the operator Available.
	Essential bool
	// Rolling is true while some pod is not of the latest spec, and Complete once all are, and are available.
	Rolling, Complete bool
	Problems          []*fault.Fault

	// Leaderless is the one of Problems that says why none of the available pods works.
	Leaderless *fault.Fault
	// Unproven is true if only a leader that has passed its Probation is missing for Complete.
	Unproven bool
	// Recheck is when this changes if nothing else does. It may be zero.
	Recheck time.Time
}

func (w Workload) works() bool { return w.Essential && w.Available > 0 && w.Leaderless == nil }

// Summary says how many pods are available.
func (w Workload) Summary() string {
	return fmt.Sprintf("%s has %d of %d pods available", w.Name, w.Available, w.Wanted)
}

// Surroundings is what explains a workload's state.
type Surroundings struct {
	// Pods are the workload's, and Nodes those that its node selector allows.
	Pods    []corev1.Pod
	Nodes   []corev1.Node
	Now     time.Time
	Secrets fault.Secrets
	// KnownHashes are the config hashes of the pods whose secrets those are. No other pod's log is quoted.
	KnownHashes []string
}

// ObserveDeployment counts pods as the Deployment does, so one that has not lasted minReadySeconds is not available.
func ObserveDeployment(deployment *appsv1.Deployment, around Surroundings) Workload {
	status := deployment.Status
	w := Workload{
		Name:   cluster.Describe(deployment, client.ObjectKeyFromObject(deployment)),
		Wanted: ptr.Deref(deployment.Spec.Replicas, 1), Available: status.AvailableReplicas, Essential: true,
	}
	current := status.ObservedGeneration >= deployment.Generation
	// A pod that is missing, as after a drain, is no rollout: only an old one is.
	w.Rolling = !current || status.Replicas > status.UpdatedReplicas
	w.Complete = !w.Rolling && min(w.Available, status.UpdatedReplicas) >= w.Wanted
	if w.Complete {
		return w
	}

	// An upgrade drains and reboots each master, and the second pod may have nowhere to go meanwhile.
	rebooting := w.Available > 0 && slices.ContainsFunc(around.Nodes, func(node corev1.Node) bool {
		return node.Spec.Unschedulable || !cluster.NodeReady(&node)
	})
	w.Problems = slices.DeleteFunc(podProblems(around, time.Duration(deployment.Spec.MinReadySeconds)*time.Second),
		func(problem *fault.Fault) bool { return rebooting && problem.Reason == reasonUnschedulable })

	rolledOut := false
	for _, condition := range status.Conditions {
		switch {
		case !current:
		case condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue:
			w.Problems = append(w.Problems, fault.New("PodsRefused", "%s cannot create pods: %s", w.Name, around.Secrets.Redact(condition.Message)))
		case condition.Reason == "ProgressDeadlineExceeded" && !rebooting:
			w.Problems = append(w.Problems, fault.New("RolloutStuck", "%s, and its rollout has made no progress for 10 minutes", w.Summary()))
		case condition.Reason == "NewReplicaSetAvailable":
			rolledOut = true
		}
	}
	switch {
	case w.Available == 0:
		w.Problems = append(w.Problems, fault.New(reasonNoPod, "%s", w.Summary()))
	case rolledOut && !w.Rolling && !rebooting:
		w.Problems = append(w.Problems, fault.New("PodsUnavailable", "%s", w.Summary()))
	}
	return w
}
