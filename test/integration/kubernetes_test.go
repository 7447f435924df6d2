package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// atVersion answers for the API server when it is asked for its version, or fails if none is set.
type atVersion struct {
	http.RoundTripper
	version *atomic.Pointer[string]
}

func (a atVersion) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != "/version" {
		return a.RoundTripper.RoundTrip(request)
	}
	if *a.version.Load() == "" {
		return nil, io.ErrClosedPipe
	}
	body := must.Get(json.Marshal(version.Info{GitVersion: *a.version.Load()}))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(body)))}, nil
}

func plainAWS() *configv1.Infrastructure {
	object := infrastructure(configv1.AWSPlatformType)
	object.Annotations = map[string]string{cluster.StandaloneAnnotation: "true"}
	object.Status.PlatformStatus.AWS = &configv1.AWSPlatformStatus{Region: "eu-west-1"}
	return object
}

func (w *world) runsImageOf(name string, minor int) {
	w.Helper()
	if image := get(w, deployment(name)).Spec.Template.Spec.Containers[0].Image; !strings.Contains(image, fmt.Sprintf(":v1.%d.", minor)) {
		w.Fatalf("%s runs %s, want the image for 1.%d", name, image, minor)
	}
}

func TestDefaultImagesMoveWithTheClustersVersion(t *testing.T) {
	w := newWorld(t, plainAWS())
	var server atomic.Pointer[string]
	server.Store(new("v1.32.4+k3s1"))
	w.options.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return atVersion{next, &server} })
	master := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "master", Labels: map[string]string{cluster.KubeadmMasterLabel: ""}}}
	w.create(master)
	w.start()
	upgradeTo := func(apiServer, kubelet string) {
		server.Store(&apiServer)
		editStatus(w, master, func(node *corev1.Node) { node.Status.NodeInfo.KubeletVersion = kubelet })
		w.advance(time.Minute)
	}
	w.runsImageOf(awsCCM, 32)

	t.Log("One API server is upgraded, and another master is not.")
	upgradeTo("v1.33.1", "v1.32.4")
	w.runsImageOf(awsCCM, 32)
	upgradeTo("v1.33.1", "v1.33.1")
	w.runsImageOf(awsCCM, 33)
	w.setAvailable(awsCCM, 2)
	upgradeTo("", "v1.33.1")
	w.is(degraded, false, "AsExpected")

	upgradeTo("v1.99.0", "v1.99.0")
	w.is(degraded, true, "UnsupportedKubernetesVersion", "1.99", "cloudControllerManagerAWS")
	w.is(available, true, "AsExpected")
	w.runsImageOf(awsCCM, 33)

	w.options.Release.ImagesFile = w.file("images.json", `{"cloudControllerManagerAWS": "example.com/ccm:v1.99.0"}`)
	w.start()
	w.runsImageOf(awsCCM, 99)
	w.is(degraded, false, "AsExpected")
}

func TestTheCCMIsOfTheVersionThatARealAPIServerEmulates(t *testing.T) {
	older := must.Get(localcluster.Start(t.Context(), localcluster.Options{APIServerArgs: []string{"--emulated-version=1.33"}}))
	t.Cleanup(older.Stop)
	w := newWorldIn(t, older, plainAWS())
	w.start()
	w.runsImageOf(awsCCM, 33)
}
