package render

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Header starts each manifest in an Output.
const Header = "# Written by cluster-cloud-operator render, which replaces or removes this file when run again.\n"

// Output is what `render` writes.
type Output struct {
	// Folders must exist even when empty, because bootkube.sh copies from them.
	Folders []string
	Files   []File
}

// File is a file of an Output.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// A cloud config may hold a password, so it is as private as the credentials.
const public, private fs.FileMode = 0o644, 0o600

// Output returns the bootstrap files and, if asked, the steady state's manifests.
func (p *Plan) Output(steadyState bool) (Output, []*fault.Fault, error) {
	output := Output{Folders: []string{"bootstrap", "config"}}
	if steadyState {
		output.Folders = append(output.Folders, "manifests")
	}
	if p.Platform == nil {
		return output, nil, nil
	}
	if steadyState && p.workloadProblem != nil {
		return Output{}, nil, p.workloadProblem
	}
	bootstrap, err := p.Bootstrap()
	if err != nil {
		return Output{}, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(bootstrap.Files)) {
		output.Files = append(output.Files, File{path.Join("config", name), private, []byte(bootstrap.Files[name])})
	}
	if err := output.add(path.Join("bootstrap", bootstrap.Pod.Name+"-pod.yaml"), public, bootstrap.Pod); err != nil {
		return Output{}, nil, err
	}
	if !steadyState {
		return output, bootstrap.Warnings, nil
	}
	for _, problem := range p.AutoscalerProblems {
		if problem.Permanent {
			return Output{}, nil, problem
		}
		bootstrap.Warnings = append(bootstrap.Warnings, problem)
	}
	for _, bundle := range p.Bundles {
		mode := public
		if bundle.Name == configBundle || bundle.Name == publishedBundle {
			mode = private
		}
		for _, object := range bundle.Objects {
			if err := output.add(path.Join("manifests", fileName(object)), mode, object); err != nil {
				return Output{}, nil, err
			}
		}
	}
	return output, bootstrap.Warnings, nil
}

func fileName(object client.Object) string {
	name := strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind) + "-" + object.GetName()
	return strings.ReplaceAll(name, ":", "-") + ".yaml"
}

func (o *Output) add(path string, mode fs.FileMode, object client.Object) error {
	manifest, err := Manifest(object)
	o.Files = append(o.Files, File{path, mode, append([]byte(Header), manifest...)})
	return err
}

// Manifest returns the object as YAML, without its empty status. It does not go by way of JSON, which leaves
// control characters unescaped that YAML refuses.
func Manifest(object client.Object) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	return yaml.Marshal(fields)
}
