package cluster

import (
	configv1 "github.com/openshift/api/config/v1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

// Scheme knows every kind that the product reads or writes. It extends client-go's, which is in memory anyway.
var Scheme = clientgoscheme.Scheme

func init() {
	utilruntime.Must(configv1.Install(Scheme))
	utilruntime.Must(monitoringv1.AddToScheme(Scheme))
	utilruntime.Must(v1alpha1.AddToScheme(Scheme))
}
