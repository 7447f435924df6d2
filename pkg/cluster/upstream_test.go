package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

func TestEachUpstreamImageIsOfItsMinorVersion(t *testing.T) {
	for key, all := range upstreamReleases {
		if DefaultImage(key) == "" {
			t.Errorf("%s has no default", key)
		}
		for _, r := range all {
			for minor := range r.tags {
				image, err := Images{}.ForKubernetes(minor).Get(key, "default")
				if !strings.Contains(image, fmt.Sprintf(":v1.%d.", minor)) && !strings.Contains(image, fmt.Sprintf(":v%d.", minor)) {
					t.Errorf("%s for 1.%d is %s (%v)", key, minor, image, err)
				}
			}
		}
	}
}

func TestOnlyADefaultImageNeedsAKnownVersion(t *testing.T) {
	images := StandaloneImages(map[string]string{"clusterAutoscaler": "mine"}).ForKubernetes(99)
	for key, want := range map[string]string{"clusterAutoscaler": "mine", "cloudControllerManagerNutanix": "default"} {
		if got, err := images.Get(key, "default"); got != want {
			t.Errorf("%s: got %q, %v", key, got, err)
		}
	}
	got, err := images.Get("cloudControllerManagerAWS", "default")
	if err == nil || fault.From(err, "").Reason != "UnsupportedKubernetesVersion" || !strings.Contains(err.Error(), "1.99") {
		t.Errorf("got %q, %v", got, err)
	}
}
