// Package stored decodes the objects of our own API as the API server has them. An earlier CRD took numbers that Go
// cannot decode, and one such object must not hide the others.
package stored

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// problemAnnotation carries what Decode could not read. It is only ever in memory.
const problemAnnotation = "clustercloud.io/unreadable"

var (
	quantityMaps = []string{"nodeCapacity", "requests", "limits"}
	// Parsing a quantity with a long exponent takes hours.
	longExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)
)

// Decode fills in object with all of raw that can be read. Problem then names the rest.
func Decode(raw *unstructured.Unstructured, object client.Object) {
	raw = raw.DeepCopy()
	spec, _ := raw.Object["spec"].(map[string]any)
	problems := mend("spec", spec, false)
	if err := decode(raw, object); err != nil {
		problems = append(problems, err.Error())
		delete(raw.Object, "spec")
		delete(raw.Object, "status")
		_ = decode(raw, object) // The API server has checked the metadata.
	}
	if len(problems) > 0 {
		annotations := map[string]string{problemAnnotation: strings.Join(problems, "; ")}
		maps.Copy(annotations, object.GetAnnotations())
		object.SetAnnotations(annotations)
	}
}

func decode(raw *unstructured.Unstructured, object client.Object) error {
	reflect.ValueOf(object).Elem().SetZero()
	text, err := raw.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, object)
}

// mend caps numbers at 32 bits, drops quantities that do not parse, and says what it did so to.
func mend(path string, fields map[string]any, quantities bool) (problems []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		tooLarge := false
		switch value := fields[key].(type) {
		case map[string]any:
			problems = append(problems, mend(path+"."+key, value, slices.Contains(quantityMaps, key))...)
		case int64:
			tooLarge = value > math.MaxInt32
		case float64:
			tooLarge = value > math.MaxInt32
		case string:
			if quantities && !isQuantity(value) {
				problems = append(problems, fmt.Sprintf("%s.%s is %.40q, which is not a quantity such as 100Gi: correct it", path, key, value))
				delete(fields, key)
			}
		}
		if tooLarge && !quantities {
			problems = append(problems, fmt.Sprintf("%s.%s is %v, which is too large: lower it", path, key, fields[key]))
			fields[key] = int64(math.MaxInt32)
		}
	}
	return problems
}

func isQuantity(text string) bool {
	if longExponent.MatchString(text) {
		return false
	}
	_, err := resource.ParseQuantity(text)
	return err == nil
}

// Problem returns what Decode could not read of the object, or nil.
func Problem(object metav1.Object) *fault.Fault {
	if text := object.GetAnnotations()[problemAnnotation]; text != "" {
		return fault.Invalid("InvalidSpec", "%s", text)
	}
	return nil
}

// kindOf returns the kind of an object of our own API, or nothing for another.
func kindOf(object runtime.Object) string {
	if kind := reflect.TypeOf(object).Elem(); kind.PkgPath() == reflect.TypeFor[v1alpha1.NodeGroup]().PkgPath() {
		return kind.Name()
	}
	return ""
}

// Reader reads our own kinds through Decode, and others as they come.
type Reader struct{ client.Reader }

// Get implements client.Reader.
func (r Reader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	kind := kindOf(object)
	if kind == "" {
		return r.Reader.Get(ctx, key, object, options...)
	}
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	if err := r.Reader.Get(ctx, key, raw, options...); err != nil {
		return err
	}
	Decode(raw, object)
	return nil
}

// List returns all objects of one of our own kinds.
func List[Kind any, Pointer interface {
	*Kind
	client.Object
}](ctx context.Context, from client.Reader) ([]Pointer, error) {
	raw := &unstructured.UnstructuredList{}
	raw.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kindOf(Pointer(nil)) + "List"))
	if err := from.List(ctx, raw); err != nil {
		return nil, err
	}
	objects := make([]Pointer, len(raw.Items))
	for i := range raw.Items {
		objects[i] = new(Kind)
		Decode(&raw.Items[i], objects[i])
	}
	return objects, nil
}
