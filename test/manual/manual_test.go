package manual

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestEachPlatformsPageOpensWithAnExampleThatRenders(t *testing.T) {
	pages := must.Get(filepath.Glob(process.InCheckout("docs", "platforms", "*.md")))
	if len(pages) != len(platform.All) {
		t.Errorf("%d pages for %d platforms", len(pages), len(platform.All))
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			line := Bash(Blocks(t, filepath.Join("platforms", filepath.Base(page)))[0] + "test -s out/bootstrap/*-pod.yaml")
			example := exec.CommandContext(t.Context(), line[0], line[1:]...)
			example.Dir, example.Env = t.TempDir(), []string{"PATH=" + filepath.Dir(must.Get(process.Operator())) + ":/usr/bin:/bin"}
			if output, err := example.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
