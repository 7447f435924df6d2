package aws

import (
	"cmp"
	"fmt"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	platform "github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const nodeTemplatePrefix = "k8s.io/cluster-autoscaler/node-template/"

// discoveryTags show a group to the autoscaler of the cluster that has claimed it, and to no other of the same name.
func (cfg Config) discoveryTags(claim provider.Claim) tags {
	t := tags{}
	for _, key := range cfg.DiscoveryTags() {
		t[key] = "true"
	}
	t[platform.AutoscaledTag] = cmp.Or(claim.Cluster.String(), "true")
	return t
}

// nodeTemplateTags describe a Node to the autoscaler while the group is empty. rootGiB is zero if unknown.
func nodeTemplateTags(group *v1alpha1.NodeGroup, rootGiB int32) tags {
	t := tags{}
	for key, value := range node.Labels(group) {
		t[nodeTemplatePrefix+"label/"+key] = value
	}
	for _, taint := range group.Spec.Taints {
		t[nodeTemplatePrefix+"taint/"+taint.Key] = fmt.Sprintf("%s:%s", taint.Value, taint.Effect)
	}
	if rootGiB > 0 {
		t[nodeTemplatePrefix+"resources/ephemeral-storage"] = fmt.Sprintf("%dGi", rootGiB)
	}
	for name, quantity := range group.Spec.NodeCapacity {
		t[nodeTemplatePrefix+"resources/"+string(name)] = quantity.String()
	}
	return t
}
