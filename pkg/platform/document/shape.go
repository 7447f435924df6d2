package document

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

// Shape is what a CCM accepts as a value. Null always passes.
type Shape interface {
	check(node *yaml.Node, at place) error
}

type place struct {
	path  string
	typed bool
	// toJSON is true where text that was not quoted will be.
	toJSON bool
	config *cloud.Config
}

func (p place) within(key string, shape Shape, node *yaml.Node) error {
	if isNull(node) {
		return nil
	}
	p.path = strings.TrimPrefix(p.path+key, ".")
	return shape.check(node, p)
}

func (p place) mustBe(node *yaml.Node, expected string) error {
	return cloud.Invalid("line %d: %s must be %s", node.Line, p.path, expected)
}

// The shapes of single values.
var (
	Text    Shape = oneOf(nil)
	Bool    Shape = unquoted[bool]{"true or false, without quotes", []string{"!!bool", "!!str"}}
	Integer Shape = unquoted[int32]{"a whole number within its range, without quotes", []string{"!!int"}}
	Count   Shape = unquoted[uint32]{"a whole number from 0 up, without quotes", []string{"!!int"}}
	Number  Shape = unquoted[float32]{"a number, without quotes", []string{"!!int", "!!float"}}
)

type unquoted[T any] struct {
	expected string
	tags     []string
}

func (u unquoted[T]) check(node *yaml.Node, at place) error {
	// On its way through JSON, 6.0 becomes 6.
	var number float64
	if at.toJSON && node.ShortTag() == "!!float" && !slices.Contains(u.tags, "!!float") && node.Decode(&number) == nil {
		node.Value, node.Tag = strconv.FormatFloat(number, 'f', -1, 64), ""
	}
	if node.Style != 0 || !slices.Contains(u.tags, node.ShortTag()) || node.Decode(new(T)) != nil {
		return at.mustBe(node, u.expected)
	}
	return nil
}

// OneOf is text that is empty or one of the choices, which gives it its letter case.
func OneOf(choices ...string) Shape { return oneOf(choices) }

type oneOf []string

func (o oneOf) check(node *yaml.Node, at place) error {
	if node.Kind != yaml.ScalarNode || at.typed && node.ShortTag() != "!!str" {
		return at.mustBe(node, "text in double quotes")
	}
	if at.toJSON {
		quote(node)
	}
	if len(o) == 0 || node.Value == "" {
		return nil
	}
	i := slices.IndexFunc(o, func(choice string) bool { return strings.EqualFold(choice, node.Value) })
	if i < 0 {
		return at.mustBe(node, "one of "+strings.Join(o, ", "))
	}
	node.Value = o[i]
	return nil
}

// ListOf is a list whose items all have one shape.
type ListOf struct{ Item Shape }

func (l ListOf) check(node *yaml.Node, at place) error {
	if node.Kind != yaml.SequenceNode {
		return at.mustBe(node, "a list, as in [one, another]")
	}
	for i, item := range node.Content {
		if err := at.within(fmt.Sprintf("[%d]", i), l.Item, item); err != nil {
			return err
		}
	}
	return nil
}

// MapOf is a map whose keys the user chooses, and whose values all have one shape.
type MapOf struct{ Value Shape }

func (m MapOf) check(node *yaml.Node, at place) error {
	return checkMap(node, at, func(key string) (string, Shape) { return key, m.Value })
}

// Keys is a map with these keys, and any others.
type Keys map[string]Shape

// With returns k with more keys, all of one shape.
func (k Keys) With(shape Shape, names ...string) Keys {
	more := maps.Clone(k)
	for _, name := range names {
		more[name] = shape
	}
	return more
}

func (k Keys) check(node *yaml.Node, at place) error {
	byLowerCase := map[string]string{}
	for name := range k {
		byLowerCase[strings.ToLower(name)] = name
	}
	return checkMap(node, at, func(key string) (string, Shape) {
		name := byLowerCase[strings.ToLower(key)]
		return name, k[name]
	})
}

// checkMap leaves alone the keys for which lookUp has no shape. Of any other it keeps the last, as the CCMs do.
func checkMap(node *yaml.Node, at place, lookUp func(key string) (name string, shape Shape)) error {
	if node.Kind != yaml.MappingNode {
		return at.mustBe(node, "keys with their values")
	}
	last := map[string]*yaml.Node{}
	for key, value := range pairs(node) {
		name, shape := lookUp(key.Value)
		if shape == nil {
			continue
		}
		if earlier := last[name]; earlier != nil {
			at.config.Warn("DuplicateKey", "line %d: %s is set again on line %d, which counts: remove one of them", earlier.Line, name, key.Line)
		}
		key.Value, last[name] = name, key
		if err := at.within("."+name, shape, value); err != nil {
			return err
		}
	}
	var kept []*yaml.Node
	for key, value := range pairs(node) {
		if counts := last[key.Value]; counts == nil || counts == key {
			kept = append(kept, key, value)
		}
	}
	node.Content = kept
	return nil
}

// WarnOfUnknownKeys names the keys of a checked config that k lacks. Keys with the names of ofOthers are left to other programs.
func (k Keys) WarnOfUnknownKeys(root *Map, config *cloud.Config, ofOthers ...string) {
	var unknown cloud.UnknownKeys
	var visit func(shape Shape, node *yaml.Node, path string)
	visit = func(shape Shape, node *yaml.Node, path string) {
		for key, value := range pairs(node) {
			switch shape := shape.(type) {
			case MapOf:
				visit(shape.Value, value, path+key.Value+".")
			case Keys:
				if shape[key.Value] != nil {
					visit(shape[key.Value], value, path+key.Value+".")
				} else if len(shape) > 0 && !slices.ContainsFunc(ofOthers, func(name string) bool { return strings.EqualFold(name, key.Value) }) {
					unknown.Add(key.Line, path, key.Value, !isNull(value))
				}
			}
		}
	}
	visit(k, root.node, "")
	unknown.Warn(config)
}
