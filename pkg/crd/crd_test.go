package crd

import (
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

// The rules themselves are tested beside a real API server, in test/integration.
func TestEveryCRDLoads(t *testing.T) {
	for kind, compiled := range byKind {
		if rules := compiled(); rules.cel == nil || rules.structure.Properties["spec"].Properties == nil {
			t.Errorf("%s has no rules", kind)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	group := &v1alpha1.NodeGroup{Spec: v1alpha1.NodeGroupSpec{MaxSize: new(int32(3)), AWS: &v1alpha1.AWSNodeGroup{
		SubnetIDs:  []string{"subnet-01234567"},
		AWSMachine: v1alpha1.AWSMachine{ImageID: "ami-01234567", InstanceTypes: []string{"m5.large"}, SecurityGroupIDs: []string{"sg-01234567"}},
	}}}
	group.Name = "workers"
	for b.Loop() {
		if problems := Validate(group); len(problems) > 0 {
			b.Fatal(problems)
		}
	}
}
