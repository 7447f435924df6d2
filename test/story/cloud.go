package story

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// ConfigName is the ConfigMap, in openshift-config, that has the cloud config. It is the first of a Cloud's Objects.
const ConfigName = "cloud-provider-config"

// serveTLS serves a simulator on loopback under a CA that no system trusts.
func (s *Story) serveTLS(simulator http.Handler) (url, ca string) {
	server := httptest.NewUnstartedServer(simulator)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some tests want handshakes to fail.
	server.StartTLS()
	s.atEnd(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func withCloudConfig(platform configv1.PlatformStatus) *configv1.Infrastructure {
	return &configv1.Infrastructure{
		Spec:   configv1.InfrastructureSpec{CloudConfig: configv1.ConfigMapFileReference{Name: ConfigName, Key: "config"}},
		Status: configv1.InfrastructureStatus{PlatformStatus: &platform},
	}
}

func cloudConfig(data cluster.Data) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.ConfigNamespace, Name: ConfigName},
		Data:       data,
	}
}
