package aws

import (
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Validate checks a NodeGroup as far as that is possible without AWS. A stored one may be older than a rule of its CRD.
func Validate(group *v1alpha1.NodeGroup) []*fault.Fault { return crd.Validate(group) }

// ValidateStateful does the same for a StatefulNodeGroup.
func ValidateStateful(group *v1alpha1.StatefulNodeGroup) []*fault.Fault { return crd.Validate(group) }
