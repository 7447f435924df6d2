package render

import (
	"io/fs"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/bindata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// Monitoring returns the ServiceMonitor and the alert rules. They are in no plan and not in the payload,
// because their CRDs may be absent or come later.
func Monitoring(facts *cluster.Facts) (Bundle, error) {
	objects, err := objectsFrom(facts, "monitoring/service-monitor.yaml")
	if err != nil {
		return Bundle{}, err
	}
	rules := &monitoringv1.PrometheusRule{ObjectMeta: metav1.ObjectMeta{Namespace: objects[0].GetNamespace(), Name: objects[0].GetName()}}
	text, err := fs.ReadFile(bindata.FS, "monitoring/alerts.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &rules.Spec)
	}
	return newBundle("monitoring", append(objects, rules)...), err
}
