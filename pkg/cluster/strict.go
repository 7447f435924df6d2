package cluster

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// DecodeAll returns the files' objects of one kind. It refuses an unknown field, which in a spec that people
// write is a mistake, and two objects of one name.
func DecodeAll[Kind any, Pointer interface {
	*Kind
	client.Object
}](files Files) ([]Kind, error) {
	if err := files.checkOwnKinds(); err != nil {
		return nil, err
	}
	documents := files.OfKind(Pointer(new(Kind)))
	objects := make([]Kind, len(documents))
	paths := map[string]string{}
	for i, document := range documents {
		object := Pointer(&objects[i])
		if err := document.Decode(object); err != nil {
			return nil, err
		}
		name := Describe(object, client.ObjectKey{Name: object.GetName()})
		decoder := json.NewDecoder(bytes.NewReader(document.JSON))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(Kind)); err != nil {
			return nil, fault.Invalid("InvalidFile", "%s: %s: %s: check its spelling and indentation", document.Path, name, strings.TrimPrefix(err.Error(), "json: "))
		}
		if earlier, repeated := paths[name]; repeated {
			return nil, fault.Invalid("InvalidFile", "%s is given in %s and again in %s: keep only one", name, earlier, document.Path)
		}
		paths[name] = document.Path
	}
	return objects, nil
}

// checkOwnKinds refuses an object of our API whose kind is missing or mistyped, which would else be passed over.
func (f Files) checkOwnKinds() error {
	kinds := slices.Collect(maps.Keys(Scheme.KnownTypes(v1alpha1.GroupVersion)))
	for _, document := range f {
		known := slices.ContainsFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, document.Kind) })
		if document.Group == v1alpha1.GroupVersion.Group && !known {
			return fault.Invalid("InvalidFile", "%s: the object %q has the kind %q, which %s does not have: correct it, as to NodeGroup",
				document.Path, document.Key.Name, document.Kind, document.Group)
		}
	}
	return nil
}
