package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// The binary is built with -trimpath, so a copy elsewhere has no way to find the checkout.
func TestTheBinaryNeedsNoCheckout(t *testing.T) {
	w := &world{T: t}
	built, err := process.Operator()
	must.Succeed(w, err)
	program, err := os.ReadFile(built)
	must.Succeed(w, err)
	if strings.Contains(string(program), process.InCheckout("bindata")) {
		t.Error("the binary knows where the checkout is")
	}
	dir := t.TempDir()
	must.Succeed(w, os.WriteFile(filepath.Join(dir, "operator"), program, 0o700))
	for want, args := range map[string][]string{
		"bootstrap/aws-cloud-controller-manager-pod.yaml": {"render", "--steady-state", "--dest-dir=out",
			"--cluster-infrastructure-file=" + w.file("infrastructure.yaml", "kind: Infrastructure\nstatus: {platform: AWS}")},
		"kind: Deployment": {"install", "--platform=aws", "--region=us-east-1", "--cluster-name=a", "--api-server-url=https://a", "--image=a"},
	} {
		cmd := exec.CommandContext(t.Context(), "./operator", args...)
		cmd.Dir, cmd.Env = dir, []string{}
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: %v\n%s", args[0], err, output)
		}
	}
}
