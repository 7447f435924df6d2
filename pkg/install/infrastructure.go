package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

const cloudConfigName = "cloud-provider-config"

// Platforms returns the names of the platforms that have an upstream image.
func Platforms() []string {
	var names []string
	for _, p := range platform.All {
		if p.Image.Upstream != "" {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (o Options) infrastructure(ctx context.Context) (*configv1.Infrastructure, error) {
	infrastructure := &configv1.Infrastructure{}
	if o.InfrastructureFile != "" {
		files, err := cluster.ReadFiles(o.InfrastructureFile)
		if err == nil {
			err = files.Get(ctx, client.ObjectKey{Name: cluster.Singleton}, infrastructure)
		}
		if err != nil {
			return nil, err
		}
	}
	infrastructure.TypeMeta = metav1.TypeMeta{APIVersion: configv1.GroupVersion.String(), Kind: "Infrastructure"}
	infrastructure.ObjectMeta = metav1.ObjectMeta{
		Name: cluster.Singleton, Annotations: map[string]string{cluster.StandaloneAnnotation: "true"},
	}
	if o.CloudConfigFile != "" {
		infrastructure.Spec.CloudConfig = configv1.ConfigMapFileReference{Name: cloudConfigName, Key: cluster.CloudConfKey}
	}
	status := &infrastructure.Status
	status.PlatformStatus = cmp.Or(status.PlatformStatus, &configv1.PlatformStatus{})
	status.InfrastructureName = cmp.Or(o.ClusterName, status.InfrastructureName)
	status.APIServerInternalURL = cmp.Or(o.APIServerURL, status.APIServerInternalURL)
	status.APIServerURL = cmp.Or(o.APIServerURL, status.APIServerURL, status.APIServerInternalURL)
	err := errors.Join(o.setPlatform(status), o.setTopology(status), checkClusterName(status.InfrastructureName),
		checkAPIServer(status.APIServerInternalURL))
	return infrastructure, err
}

func (o Options) setPlatform(infrastructure *configv1.InfrastructureStatus) error {
	status := infrastructure.PlatformStatus
	//nolint:staticcheck // A file may have only the old field.
	status.Type = cmp.Or(status.Type, infrastructure.Platform)
	if o.Platform != "" || status.Type == "" {
		named := slices.IndexFunc(platform.All, func(p *cloud.Platform) bool { return strings.EqualFold(p.Name, o.Platform) })
		if named < 0 {
			return fmt.Errorf("--platform is %q: set it to one of %s", o.Platform, strings.Join(Platforms(), ", "))
		}
		p := platform.All[named]
		if status.Type != "" && !strings.EqualFold(string(status.Type), string(p.Type)) {
			return fmt.Errorf("--platform is %s, but %s has the platform %s: leave out one of them", o.Platform, o.InfrastructureFile, status.Type)
		}
		status.Type = p.Type
		if p.Identify != nil {
			p.Identify(status)
		}
	}

	region := regionOf(status)
	switch {
	case region == nil && o.Region != "":
		return fmt.Errorf("%s takes no --region: its cloud config says where the cluster is", status.Type)
	case region == nil:
		return nil
	}
	// The region is required only on AWS, where the operator reads it.
	*region = cmp.Or(o.Region, *region)
	if !cluster.IsRegionName(*region) && (*region != "" || status.Type == configv1.AWSPlatformType) {
		return fmt.Errorf("--region is %q: %s needs the name of a region, in lower case", *region, status.Type)
	}
	return nil
}

// regionOf returns the region in the part of the status that is named after its type, or nil if that has none.
func regionOf(status *configv1.PlatformStatus) *string {
	part := reflect.ValueOf(status).Elem().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, string(status.Type)) })
	if part.Kind() != reflect.Pointer {
		return nil
	}
	if _, hasRegion := part.Type().Elem().FieldByName("Region"); !hasRegion {
		return nil
	}
	if part.IsNil() {
		part.Set(reflect.New(part.Type().Elem()))
	}
	return part.Elem().FieldByName("Region").Addr().Interface().(*string)
}

func (o Options) setTopology(status *configv1.InfrastructureStatus) error {
	given := cmp.Or(o.Topology, string(status.ControlPlaneTopology), string(configv1.HighlyAvailableTopologyMode))
	for _, topology := range []configv1.TopologyMode{configv1.HighlyAvailableTopologyMode, configv1.SingleReplicaTopologyMode} {
		if strings.EqualFold(given, string(topology)) {
			status.ControlPlaneTopology = topology
			return nil
		}
	}
	return fmt.Errorf("--control-plane-topology is %q: set it to HighlyAvailable, or to SingleReplica for one control-plane node", given)
}

func checkClusterName(name string) error {
	if !cluster.IsClusterName(name) {
		return fmt.Errorf("--cluster-name is %q: give the name that the cluster has in the cloud, of up to 63 letters, digits, dots, "+
			"dashes and underscores", name)
	}
	return nil
}

func checkAPIServer(address string) error {
	if !cluster.IsAPIServerURL(address) {
		return errors.New("--api-server-url must be the address at which control-plane nodes reach the API server, " +
			"as in https://api.example.com:6443")
	}
	return nil
}
