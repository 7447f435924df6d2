package stored

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func TestAValueThatGoCannotDecodeIsNamedAndTheRestIsRead(t *testing.T) {
	for spec, want := range map[string]string{
		`"aws": {"rootVolume": {"iops": 3000000000}}`:               "spec.aws.rootVolume.iops is 3000000000",
		`"aws": {"rootVolume": {"iops": 99999999999999999999}}`:     "spec.aws.rootVolume.iops is 1e+20",
		`"nodeCapacity": {"x": "1e1.5"}`:                            `spec.nodeCapacity.x is "1e1.5"`,
		`"nodeCapacity": {"x": "1e-999999999"}`:                     `spec.nodeCapacity.x is "1e-999999999"`,
		`"nodeCapacity": {"x": 3000000000, "y": "1e3", "z": "5Ei"}`: "",
		`"labels": {"commit": "1e9999"}`:                            "",
	} {
		raw, group := &unstructured.Unstructured{}, &v1alpha1.NodeGroup{}
		must.Do(raw.UnmarshalJSON([]byte(`{"kind": "NodeGroup", "metadata": {"name": "odd"}, "spec": {"maxSize": 3, ` + spec + `}}`)))
		Decode(raw, group)
		problem := Problem(group)
		if _, most := group.Bounds(); most != 3 || group.Name != "odd" || (problem == nil) != (want == "") ||
			problem != nil && !strings.Contains(problem.Message, want) {
			t.Errorf("%s: %+v, with the problem %v", spec, group, problem)
		}
	}
}
