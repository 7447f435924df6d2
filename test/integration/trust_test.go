package integration

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/client-go/util/cert"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/status"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func TestTheTrustBundleIsKeptForACCMThatIsNotOurs(t *testing.T) {
	w := newWorld(t, infrastructure(configv1.ExternalPlatformType))
	newCA := func(name string) string {
		chain, _, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		must.Succeed(w, err)
		first, _, _ := strings.Cut(string(chain), "-----END CERTIFICATE-----\n")
		return first + "-----END CERTIFICATE-----\n"
	}
	ofProxy, ofCloud := newCA("proxy"), newCA("cloud")
	w.create(&configv1.Proxy{ObjectMeta: singleton(), Spec: configv1.ProxySpec{TrustedCA: configv1.ConfigMapNameReference{Name: "user-ca"}}})
	w.setConfigMap(cluster.ConfigNamespace, "user-ca", cluster.Data{cluster.TrustedCAKey: ofProxy})
	w.setConfigMap(cluster.Namespace, cluster.CloudConf, cluster.Data{cluster.CloudCAKey: ofCloud})
	w.start()
	hasBoth := func() {
		t.Helper()
		bundle := get(w, configMap(cluster.Namespace, cluster.TrustedCA)).Data[cluster.TrustedCAKey]
		if !strings.Contains(bundle, ofProxy) || !strings.Contains(bundle, ofCloud) {
			t.Fatal("the bundle lacks the Proxy's CA, or the cloud's")
		}
	}
	hasBoth()
	w.delete(configMap(cluster.Namespace, cluster.TrustedCA))
	hasBoth()

	w.setConfigMap(cluster.ConfigNamespace, "user-ca", cluster.Data{cluster.TrustedCAKey: "not PEM"})
	w.becomes(status.ConfigurationWarning, true, "InvalidCABundle", "user-ca")
	w.advance(10 * time.Minute)
	w.is(upgradeable, true, "AsExpected")
	hasBoth()
}
