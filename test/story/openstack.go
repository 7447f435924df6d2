package story

import (
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/openstacksim"
)

// What the installer writes for a cloud with a private CA, in the in-tree form. The simulator makes no load balancer.
const openStackConfig = `[Global]
secret-name = openstack-credentials
secret-namespace = kube-system
ca-file = /etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem

[LoadBalancer]
enabled = false
`

const cloudsYAML = `clouds:
  openstack:
    region_name: %q
    auth: {auth_url: %q, username: %q, password: %q, project_name: %q, user_domain_name: Default, project_domain_name: Default}
`

func (s *Story) startOpenStack(context.Context) (*Cloud, error) {
	sim := openstacksim.New()
	s.OpenStack = sim
	url, ca := s.serveTLS(sim)
	clouds := fmt.Appendf(nil, cloudsYAML, openstacksim.Region, url+"/v3", openstacksim.User, openstacksim.Password, openstacksim.Project)
	return &Cloud{
		Infrastructure: withCloudConfig(configv1.PlatformStatus{Type: configv1.OpenStackPlatformType}),
		Objects: []client.Object{
			cloudConfig(cluster.Data{"config": openStackConfig, cluster.CloudCAKey: ca}),
			&corev1.Secret{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
				ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "openstack-cloud-credentials"},
				Data:       map[string][]byte{"clouds.yaml": clouds},
			},
		},
		Launch: func(context.Context) (Machine, error) {
			server := sim.AddServer(fmt.Sprint(clusterName, "-", len(s.Machines)))
			return Machine{server.Name, "openstack:///" + server.ID, openstacksim.Zone}, nil
		},
	}, nil
}
