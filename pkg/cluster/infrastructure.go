package cluster

import (
	"net/url"
	"regexp"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// These go into tags, labels, the names of load balancers, and the unit files of machines.
var (
	clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	regionName  = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// IsClusterName reports whether name is up to 63 letters, digits, dots, dashes and underscores.
func IsClusterName(name string) bool { return clusterName.MatchString(name) }

// IsRegionName reports whether name is written as a region is, such as us-east-1.
func IsRegionName(name string) bool { return regionName.MatchString(name) }

// IsAPIServerURL reports whether address is https://host or https://host:port, and no more.
func IsAPIServerURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == "https" && parsed.Hostname() != "" && parsed.User == nil &&
		strings.Trim(parsed.RequestURI(), "/") == ""
}

// checkInfrastructure holds a file or a cluster to the rules of `install`'s flags. A fact may be absent.
func checkInfrastructure(status *configv1.InfrastructureStatus) error {
	invalid := func(format string, args ...any) error {
		return fault.Invalid("InvalidInfrastructure", "Infrastructure cluster: "+format, args...)
	}
	if name := status.InfrastructureName; name != "" && !IsClusterName(name) {
		return invalid("status.infrastructureName is %.80q: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	if address := status.APIServerInternalURL; address != "" && !IsAPIServerURL(address) {
		return invalid("status.apiServerInternalURI is not an API server's address: write it as in https://api.example.com:6443")
	}
	if aws := status.PlatformStatus.AWS; aws != nil && aws.Region != "" && !IsRegionName(aws.Region) {
		return invalid("status.platformStatus.aws.region is %.80q: give the name of a region, as in us-east-1", aws.Region)
	}
	return nil
}
