package aws

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

// AutoscalerConfig returns the autoscaler's cloud config. It cannot share the CCM's: it dies on a key that it
// does not know, and matches only lower-case service names.
func (a Account) AutoscalerConfig() string {
	file := &ini.File{}
	services := slices.DeleteFunc([]string{"autoscaling", "ec2", "sts"}, func(service string) bool { return a.Endpoints[service] == "" })
	for i, service := range services {
		section := &ini.Section{Name: overrideSection, Subsection: fmt.Sprint(i)}
		section.Add("Service", service)
		section.Add("Region", a.Region)
		section.Add("URL", a.Endpoints[service])
		section.Add("SigningRegion", a.Region)
		file.Sections = append(file.Sections, section)
	}
	return file.Text()
}

// AutoscalerDiscovery returns the value of --node-group-auto-discovery. The identity keeps out the groups of another
// cluster of the same name, whose machines the autoscaler would terminate for not being Nodes.
func (a Account) AutoscalerDiscovery(identity cluster.Identity) string {
	tags := a.DiscoveryTags()
	if value := identity.String(); value != "" {
		tags[slices.Index(tags, AutoscaledTag)] += "=" + value
	}
	return "asg:tag=" + strings.Join(tags, ",")
}
