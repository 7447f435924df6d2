package lab

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/ociimage"
)

// pauseImage is the sandbox image, which every node has.
const pauseImage = "localhost/pause:1"

var library = regexp.MustCompile(`(/\S+) \(0x`)

// ImageOf describes an image that runs one of the host's programs. The program is in /bin, which is on the
// image's path, along with any shared library that it needs.
func ImageOf(t *testing.T, name, program string) ociimage.Image {
	t.Helper()
	inImage := "/bin/" + filepath.Base(program)
	image := ociimage.Image{Name: name, Architecture: runtime.GOARCH, Files: map[string]string{inImage: program},
		Config: oci.ImageConfig{Entrypoint: []string{inImage}, Env: []string{"PATH=/bin"}}}
	needed, _ := exec.CommandContext(t.Context(), "ldd", program).Output() // It fails on a static program.
	for _, match := range library.FindAllStringSubmatch(string(needed), -1) {
		image.Files[filepath.Clean(match[1])] = match[1]
	}
	// ldd leaves out the loader of a program that needs no library.
	executable, err := elf.Open(program)
	must.Succeed(t, err)
	defer executable.Close()
	if section := executable.Section(".interp"); section != nil {
		name, err := section.Data()
		must.Succeed(t, err)
		loader := strings.TrimRight(string(name), "\x00")
		image.Files[loader] = loader
	}
	return image
}
