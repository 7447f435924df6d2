// Package ociimage writes container images as archives, with no container engine.
package ociimage

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Image is a Linux image of one layer.
type Image struct {
	// Name is the full reference, with its registry and tag.
	Name         string
	Architecture string
	Config       oci.ImageConfig
	// Files maps an absolute path in the image to the file that is copied there.
	Files map[string]string
	// Links maps an absolute path in the root folder to the target of a symbolic link there.
	Links map[string]string
}

type entry struct {
	content []byte
	mode    int64
	link    string
}

// Write saves the image in the OCI layout, which containerd, Podman and Docker load. Equal inputs give equal bytes.
func (i Image) Write(archive string) error {
	layer, err := i.layer()
	if err != nil {
		return err
	}
	entries := map[string]entry{}
	blob := func(mediaType string, content []byte) oci.Descriptor {
		descriptor := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
		entries[blobPath(descriptor)] = entry{content: content, mode: 0o644}
		return descriptor
	}
	version := specs.Versioned{SchemaVersion: 2}
	files := blob(oci.MediaTypeImageLayer, layer)
	config := blob(oci.MediaTypeImageConfig, encode(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: i.Architecture},
		Config:   i.Config,
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{files.Digest}},
	}))
	manifest := blob(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: version, MediaType: oci.MediaTypeImageManifest, Config: config, Layers: []oci.Descriptor{files},
	}))
	manifest.Annotations = map[string]string{oci.AnnotationRefName: i.Name, "io.containerd.image.name": i.Name}

	entries[oci.ImageIndexFile] = entry{content: encode(oci.Index{Versioned: version, Manifests: []oci.Descriptor{manifest}}), mode: 0o644}
	entries[oci.ImageLayoutFile] = entry{content: encode(oci.ImageLayout{Version: oci.ImageLayoutVersion}), mode: 0o644}
	// Docker's classic image store reads this file instead of the index.
	entries["manifest.json"] = entry{content: encode([]struct {
		Config           string
		RepoTags, Layers []string
	}{{blobPath(config), []string{i.Name}, []string{blobPath(files)}}}), mode: 0o644}

	content, err := pack(entries)
	if err != nil {
		return err
	}
	if err := os.WriteFile(archive+".partial", content, 0o644); err != nil {
		return err
	}
	return os.Rename(archive+".partial", archive)
}

func (i Image) layer() ([]byte, error) {
	entries := map[string]entry{}
	for target, source := range i.Files {
		info, statErr := os.Stat(source)
		content, readErr := os.ReadFile(source)
		if err := errors.Join(statErr, readErr); err != nil {
			return nil, err
		}
		// The builder's umask must not decide who can read a file.
		mode := int64(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		target = strings.TrimPrefix(target, "/")
		entries[target] = entry{content: content, mode: mode}
		for dir := path.Dir(target); dir != "."; dir = path.Dir(dir) {
			entries[dir+"/"] = entry{mode: 0o755}
		}
	}
	for name, target := range i.Links {
		entries[strings.TrimPrefix(name, "/")] = entry{mode: 0o777, link: target}
	}
	return pack(entries)
}

func pack(entries map[string]entry) ([]byte, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		header := &tar.Header{Name: name, Mode: e.mode, Size: int64(len(e.content)), Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

func encode(document any) []byte {
	text, _ := json.Marshal(document) // These documents hold only strings and numbers.
	return text
}
