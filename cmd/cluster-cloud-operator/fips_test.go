package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func TestFIPSModeFollowsTheKernel(t *testing.T) {
	if file := os.Getenv("TEST_KERNEL_FIPS"); file != "" {
		must.Succeed(t, followKernelFIPS(file))
		fmt.Printf("mode %s, GODEBUG=%s\n", fipsMode(), os.Getenv("GODEBUG"))
		return
	}
	for _, test := range []struct{ kernel, settings, want string }{
		{"", "", "mode off"},
		{"0\n", "", "mode off"},
		{"1\n", "", "mode on"},
		{"1\n", "http2client=0", "GODEBUG=http2client=0,fips140=on"},
		{"1\n", "fips140=off", "mode off"},
	} {
		file := filepath.Join(t.TempDir(), "fips_enabled")
		if test.kernel != "" {
			must.Succeed(t, os.WriteFile(file, []byte(test.kernel), 0o600))
		}
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{"TEST_KERNEL_FIPS=" + file, "GODEBUG=" + test.settings}
		output, err := child.CombinedOutput()
		if err != nil || !strings.Contains(string(output), test.want) {
			t.Errorf("%+v: got %s (%v)", test, output, err)
		}
	}
}
