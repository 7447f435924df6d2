package aws

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	nodeTemplatePrefix = "k8s.io/cluster-autoscaler/node-template/"
	// holdTag records a provider.Hold as <time>/<baseline>.
	holdTag = "clustercloud.io/hold"
)

// scalingTags say who may size the group: the autoscaler, the operator or nobody.
func (cfg Config) scalingTags(settings provider.Settings) tags {
	t := tags{}
	if settings.Autoscaled {
		for _, key := range cfg.DiscoveryTags() {
			t[key] = "true"
		}
	}
	if hold := settings.Hold; !hold.From.IsZero() {
		t[holdTag] = fmt.Sprintf("%s/%d", hold.From.UTC().Format(time.RFC3339Nano), hold.Baseline)
	}
	return t
}

// holdFrom takes a tag that it cannot read for no hold, so that one is begun afresh.
func holdFrom(t tags) provider.Hold {
	fromText, baselineText, _ := strings.Cut(t[holdTag], "/")
	from, timeErr := time.Parse(time.RFC3339Nano, fromText)
	baseline, numberErr := strconv.ParseInt(baselineText, 10, 32)
	if timeErr != nil || numberErr != nil {
		return provider.Hold{}
	}
	return provider.Hold{From: from, Baseline: int32(baseline)}
}

// nodeTemplateTags describe a Node to the autoscaler while the group is empty. rootGiB is zero if unknown.
func nodeTemplateTags(group *v1alpha1.NodeGroup, rootGiB int32) tags {
	t := tags{}
	for key, value := range provider.Labels(group) {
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
