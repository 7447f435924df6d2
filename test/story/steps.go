package story

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/status"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func (s *Story) registerMasters(ctx context.Context) error {
	s.say("Three masters register. Nothing can be scheduled until a cloud-controller-manager lifts their taint")
	for range 3 {
		if err := s.AddNode(ctx, "master"); err != nil {
			return err
		}
	}
	return s.showNodes(ctx)
}

func (s *Story) bootstrap(ctx context.Context) error {
	s.say("The bootstrap Pod, rendered with no API server, initialises them")
	ccm, err := s.startBootstrapPod(ctx)
	if err != nil {
		return err
	}
	// It goes before the next Node comes, so that only the operator's CCM can have initialised that one.
	defer ccm.Kill()
	if err := ccm.Await(ctx, func() error { return s.initialized(ctx) }); err != nil {
		return err
	}
	return s.showNodes(ctx)
}

func (s *Story) takeOver(ctx context.Context) error {
	s.say("The bootstrap Pod is removed, and the operator takes over")
	if err := s.Install(ctx); err != nil {
		return err
	}
	if err := s.Operator.Await(ctx, func() error {
		pods, err := s.Cluster.OC(ctx, "get", "pods", "-n", cluster.Namespace)
		if err == nil && strings.Count(pods, "Running") != 2 {
			return fmt.Errorf("want two running pods:\n%s", pods)
		}
		return err
	}); err != nil {
		return err
	}
	return errors.Join(s.show(ctx, "get", "pods", "-n", cluster.Namespace), s.show(ctx, "get", "clusteroperator"))
}

func (s *Story) addWorker(ctx context.Context) error {
	s.say("A worker joins, and gets its provider ID and zone")
	if err := s.AddNode(ctx, "worker"); err != nil {
		return err
	}
	if err := process.Await(ctx, func() error { return s.initialized(ctx) }); err != nil {
		return err
	}
	return s.showNodes(ctx)
}

func (s *Story) showStatus(ctx context.Context) error {
	s.say("The version is published once both pods have stayed up, and one has led, for 35 seconds")
	if err := s.Operator.Await(ctx, func() error { return s.Healthy(ctx) }); err != nil {
		return err
	}
	return s.show(ctx, "get", "clusteroperator")
}

// Healthy checks that the version is published and that no condition but a warning calls for attention.
func (s *Story) Healthy(ctx context.Context) error {
	current, err := s.Status(ctx)
	if err != nil {
		return err
	}
	for _, condition := range current.Conditions {
		if status.IsTrouble(condition) && condition.Type != status.ConfigurationWarning {
			return fmt.Errorf("%s is %s: %s", condition.Type, condition.Status, condition.Message)
		}
	}
	if len(current.Versions) != 1 || current.Versions[0].Version != Version {
		return fmt.Errorf("the versions are %v", current.Versions)
	}
	return nil
}

func (s *Story) showNodes(ctx context.Context) error {
	output, err := s.Cluster.OC(ctx, "get", "nodes", "-o", `custom-columns=NAME:.metadata.name,`+
		`UNINITIALIZED:.spec.taints[?(@.key=="`+cluster.UninitializedTaint+`")].value,`+
		`ZONE:.metadata.labels.topology\.kubernetes\.io/zone,PROVIDER-ID:.spec.providerID`)
	s.transcript("oc get nodes -o custom-columns=...", output)
	return err
}

func (s *Story) say(format string, args ...any) { fmt.Fprintf(s.out, "\n==> "+format+"\n", args...) }

func (s *Story) show(ctx context.Context, args ...string) error {
	output, err := s.Cluster.OC(ctx, args...)
	s.transcript("oc "+strings.Join(args, " "), output)
	return err
}

func (s *Story) transcript(command, output string) { fmt.Fprintf(s.out, "$ %s\n%s", command, output) }
