//go:build e2e

package lab

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestMain(m *testing.M) { Main(m) }

func TestAStaticPodRunsAgainAfterAPowerCut(t *testing.T) {
	c := StartControlPlane(t)
	node := StartNode(t, "node", "10.0.0.7")
	node.Join(t, c)
	node.WriteFile(t, "/etc/kubernetes/manifests/counter.yaml", []byte(`
apiVersion: v1
kind: Pod
metadata: {name: counter}
spec:
  containers:
  - name: counter
    image: `+pauseImage+`
    command: [busybox, sh, -c, "echo boot >>/log/boots; exec busybox sleep 1000"]
    volumeMounts: [{name: log, mountPath: /log}]
  volumes: [{name: log, hostPath: {path: /var/log}}]
`))
	awaitBoots := func(want int) {
		must.Succeed(t, process.Await(t.Context(), func() error {
			boots, _ := os.ReadFile(node.Path("/var/log/boots"))
			if got := strings.Count(string(boots), "boot"); got != want {
				return fmt.Errorf("the Pod started %d times, want %d", got, want)
			}
			_, err := c.OC(t.Context(), "wait", "--timeout=5s", "--for=condition=Ready", "node/node")
			return err
		}))
	}
	awaitBoots(1)
	node.PowerOff()
	node.powerOn(t)
	awaitBoots(2)
}
