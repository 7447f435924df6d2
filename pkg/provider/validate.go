package provider

import (
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Validate holds a NodeGroup to the rules of its CRD. A stored one may be older than a rule.
func Validate(group *v1alpha1.NodeGroup) []*fault.Fault { return crd.Validate(group) }
