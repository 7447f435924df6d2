package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

// writeOutput stages every file before it moves any into place, so a failure leaves no partial output.
// The folder may be shared with other programs, whose files are left alone.
func writeOutput(dir string, output render.Output) (err error) {
	var made []string
	defer func() {
		if err != nil {
			for _, folder := range slices.Backward(made) {
				_ = os.Remove(folder) // Only while empty.
			}
		}
	}()
	for _, folder := range append([]string{"."}, output.Folders...) {
		folder = filepath.Join(dir, folder)
		if _, err := os.Stat(folder); err != nil {
			made = append(made, folder)
		}
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}

	staged := map[string]string{}
	defer func() {
		for _, temporary := range staged {
			_ = os.Remove(temporary) // Gone once renamed.
		}
	}()
	for _, file := range output.Files {
		target := filepath.Join(dir, file.Path)
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder: move it away", target)
		}
		// The kubelet ignores a file whose name starts with a dot.
		temporary, err := os.CreateTemp(filepath.Dir(target), ".render-")
		if err != nil {
			return err
		}
		staged[target] = temporary.Name()
		_, err = temporary.Write(file.Content)
		if err := errors.Join(err, temporary.Chmod(file.Mode), temporary.Close()); err != nil {
			return err
		}
	}
	for target, temporary := range staged {
		if err := os.Rename(temporary, target); err != nil {
			return err
		}
	}
	return removeStale(dir, output.Folders, staged)
}

// removeStale removes manifests of an earlier render that this one did not write, such as another platform's Pod.
func removeStale(dir string, folders []string, written map[string]string) error {
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, folder, entry.Name())
			if written[path] != "" || filepath.Ext(path) != ".yaml" {
				continue
			}
			if content, err := os.ReadFile(path); err == nil && bytes.HasPrefix(content, []byte(render.Header)) {
				if err := os.Remove(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
