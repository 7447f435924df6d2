package doctor

import (
	"errors"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

func factsOf(platform configv1.PlatformType, standalone bool) *cluster.Facts {
	status := configv1.InfrastructureStatus{PlatformStatus: &configv1.PlatformStatus{Type: platform}}
	return &cluster.Facts{Standalone: standalone, Infrastructure: &configv1.Infrastructure{Status: status}}
}

// everyFix returns the advice for all that can be found on such a cluster.
func everyFix(facts *cluster.Facts) (all string) {
	for key := range fixes {
		check, id, particular := strings.Cut(key, "/")
		if !particular {
			check, id = checkCCM, key
		}
		if id == "ClusterTagMissing" { // Only AWS's CCM says that.
			continue
		}
		n := &notes{check: check}
		n.problem(id, "evidence")
		all += newReport(nil, n).fittedTo(facts).Findings[0].Fix + "\n"
	}
	return all
}

func TestAdviceFitsTheCloudAndTheKindOfCluster(t *testing.T) {
	for name, test := range map[string]struct {
		facts      *cluster.Facts
		has, lacks []string
	}{
		"OpenShift on AWS": {factsOf(configv1.AWSPlatformType, false), []string{"`oc ", "cluster tag"}, []string{"kubectl", "server list"}},
		"kubeadm on OpenStack": {factsOf(configv1.OpenStackPlatformType, true),
			[]string{"`kubectl ", "server list"}, []string{"`oc ", "cluster tag", "NodeIPFamilies"}},
		"kubeadm on vSphere": {factsOf(configv1.VSpherePlatformType, true),
			[]string{"--control-plane-topology"}, []string{"clusterversion", "cluster tag"}},
		"no Infrastructure": {nil, []string{"`kubectl "}, []string{"`oc "}},
	} {
		advice := everyFix(test.facts)
		for _, text := range test.has {
			if !strings.Contains(advice, text) {
				t.Errorf("%s: no advice has %q", name, text)
			}
		}
		for _, text := range test.lacks {
			if strings.Contains(advice, text) {
				t.Errorf("%s: some advice has %q", name, text)
			}
		}
	}
}

func TestAdviceForACheckThatWasNotMadeFitsItsCause(t *testing.T) {
	for cause, want := range map[string]string{
		`nodes is forbidden: User "me" cannot list`:                 "Run doctor as an administrator.",
		"context deadline exceeded":                                 "Raise --request-timeout.",
		"Secret ns/etcd-client does not exist: create it with keys": "",
	} {
		n := &notes{check: checkGroups}
		n.looked("asking", errors.New(cause))
		if got := newReport(nil, n).fittedTo(nil).Findings[0].Fix; got != want {
			t.Errorf("%s: got %q", cause, got)
		}
	}
}
