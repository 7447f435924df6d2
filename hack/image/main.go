// Command image writes the image that the Dockerfile describes, as an archive.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/ociimage"
)

const rootsInImage = "/etc/ssl/certs/ca-certificates.crt"

func main() {
	name := flag.String("name", "", "the image's full name")
	arch := flag.String("arch", "", "the binary's architecture")
	binary := flag.String("binary", "", "the static binary for Linux")
	roots := flag.String("ca-roots", systemRoots(), "CA roots in PEM")
	output := flag.String("output", "", "the archive to write")
	flag.Parse()
	log.SetFlags(0)
	if *roots == "" {
		log.Fatal("this machine has no CA roots in a usual place: set CA_ROOTS to a PEM file")
	}

	image := describe(".", *binary, *roots)
	image.Name, image.Architecture = *name, *arch
	if err := image.Write(*output); err != nil {
		log.Fatal(err)
	}
	fmt.Println("wrote", *name, "to", *output)
}

func describe(checkout, binary, roots string) ociimage.Image {
	files := map[string]string{cluster.OperatorBinary: binary, rootsInImage: roots}
	manifests, _ := filepath.Glob(filepath.Join(checkout, "manifests", "*.yaml")) // The pattern is well formed.
	for _, manifest := range append(manifests, filepath.Join(checkout, "manifests", "image-references")) {
		files["/manifests/"+filepath.Base(manifest)] = manifest
	}
	links := map[string]string{cluster.InjectorBinary: cluster.OperatorBinary}
	return ociimage.Image{Files: files, Links: links, Config: oci.ImageConfig{
		User:       "65532:65532",
		Entrypoint: []string{cluster.OperatorBinary},
		Labels:     map[string]string{"io.openshift.release.operator": "true"},
	}}
}

func systemRoots() string {
	for _, path := range []string{rootsInImage, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
