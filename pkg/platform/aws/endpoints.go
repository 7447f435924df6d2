package aws

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

const overrideSection = "ServiceOverride"

// The CCM matches only the SDK's service identifiers, and silently ignores Infrastructure's spelling.
var serviceIDs = map[string][]string{
	"ec2":                       {"EC2"},
	"kms":                       {"KMS"},
	"elasticloadbalancing":      {"Elastic Load Balancing", "Elastic Load Balancing v2"},
	"elastic load balancing":    {"Elastic Load Balancing"},
	"elastic load balancing v2": {"Elastic Load Balancing v2"},
}

// override is a ServiceOverride section, from the config or made from Infrastructure.
type override struct {
	*ini.Section
	// origin says where the user wrote it.
	origin string
}

func (o override) field(key string) string { return strings.TrimSpace(o.Get(key)) }

// services returns the names under which the CCM would use the override, and whether they are a translation.
func (o override) services() (names []string, translated bool) {
	service := o.field("Service")
	if ids, known := serviceIDs[strings.ToLower(service)]; known && !slices.Contains(ids, service) {
		return ids, true
	}
	return []string{service}, false
}

// setOverrides leaves one override for each service and region, in the CCM's spelling.
// One already in that spelling wins, then the config's others, then Infrastructure's.
func setOverrides(file *ini.File, facts *cluster.Facts, config *cloud.Config) error {
	overrides := collectOverrides(file, facts)
	region := cmp.Or(file.Section("Global").Get("Region"), status(facts).Region)
	type target struct{ service, region string }
	winners := map[target]*ini.Section{}
	for _, translations := range []bool{false, true} {
		for _, o := range overrides {
			services, translated := o.services()
			if translated != translations {
				continue
			}
			if err := o.complete(region); err != nil {
				return err
			}
			for _, service := range services {
				key := target{service, o.field("Region")}
				winners[key] = cmp.Or(winners[key], o.Section)
			}
		}
	}

	names := newSubsectionNames(overrides)
	file.Sections = slices.DeleteFunc(file.Sections, func(s *ini.Section) bool { return s.Is(overrideSection) })
	for _, o := range overrides {
		services, translated := o.services()
		for _, service := range services {
			if winner := winners[target{service, o.field("Region")}]; winner != o.Section {
				if winner.Get("URL") != o.Get("URL") {
					config.Warn("EndpointIgnored", "%s is not used for %s, which has another override in that region: remove one", o.origin, service)
				}
				continue
			}
			section := &ini.Section{Name: o.Name, Subsection: names.claim(o.Subsection), Entries: slices.Clone(o.Entries)}
			if translated {
				section.Set("Service", service)
				address, _ := url.Parse(o.Get("URL")) // complete has checked it.
				config.Warn("EndpointActivated", "%s now takes effect as %q: the CCM connects to %s://%s instead of the default endpoint",
					o.origin, service, address.Scheme, address.Host)
			}
			file.Sections = append(file.Sections, section)
		}
	}
	return nil
}

func collectOverrides(file *ini.File, facts *cluster.Facts) []override {
	var overrides []override
	for _, section := range file.Sections {
		if section.Is(overrideSection) {
			overrides = append(overrides, override{section, fmt.Sprintf("line %d: %s for %q", section.Line, section.Header(), section.Get("Service"))})
		}
	}
	for _, endpoint := range serviceEndpoints(facts) {
		if service := strings.ToLower(endpoint.Name); serviceIDs[service] != nil {
			section := &ini.Section{Name: overrideSection}
			section.Add("Service", service)
			section.Add("URL", endpoint.URL)
			overrides = append(overrides, override{section, fmt.Sprintf("Infrastructure's service endpoint %q", endpoint.Name)})
		}
	}
	return overrides
}

// serviceEndpoints returns Infrastructure's endpoints: those of its status, or of its spec until they are copied there.
func serviceEndpoints(facts *cluster.Facts) []configv1.AWSServiceEndpoint {
	endpoints := status(facts).ServiceEndpoints
	if spec := facts.Infrastructure.Spec.PlatformSpec.AWS; len(endpoints) == 0 && spec != nil {
		return spec.ServiceEndpoints
	}
	return endpoints
}

// complete supplies what can be derived, and refuses what the CCM would.
func (o override) complete(region string) error {
	for _, key := range []string{"Service", "URL"} {
		if o.field(key) == "" {
			return cloud.Invalid("%s has no %s: add it", o.origin, key)
		}
	}
	if o.field("Region") == "" {
		if region == "" {
			return cloud.Invalid("%s needs a region: set Infrastructure's status.platformStatus.aws.region, or Region in [Global]", o.origin)
		}
		o.Set("Region", region)
	}
	if o.field("SigningRegion") == "" {
		o.Set("SigningRegion", o.field("Region"))
	}
	address, ok := endpointURL(o.field("URL"))
	if !ok {
		return cloud.Invalid("%s has a URL that does not parse: write it as https://host", o.origin)
	}
	o.Set("URL", address)
	return nil
}

// endpointURL supplies a missing scheme.
func endpointURL(address string) (_ string, parses bool) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	return address, err == nil && parsed.Host != ""
}

// subsectionNames keeps the user's names, and numbers the sections that are new.
type subsectionNames struct {
	claimed map[string]bool
	next    int
}

func newSubsectionNames(overrides []override) *subsectionNames {
	names := &subsectionNames{claimed: map[string]bool{}}
	for _, o := range overrides {
		names.claimed[o.Subsection] = false
	}
	return names
}

func (n *subsectionNames) claim(name string) string {
	for taken := name == "" || n.claimed[name]; taken; n.next++ {
		name = strconv.Itoa(n.next)
		_, taken = n.claimed[name]
	}
	n.claimed[name] = true
	return name
}
