package document

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
	k8syaml "sigs.k8s.io/yaml"
)

// JSONOrYAML reads either, as a CCM that uses Kubernetes' YAML library does, and writes JSON.
var JSONOrYAML = Format{parse: parseEither, write: writeJSON, settle: settleAsJSON}

func parseEither(text string) (*yaml.Node, error) {
	root, jsonErr := parseJSON(text)
	if jsonErr == nil {
		return root, nil
	}
	root, err := parseYAML(text)
	if err != nil && strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, jsonErr
	}
	return root, err
}

// settleAsJSON respells what only YAML can read, such as yes or 0x10, with the meaning that the CCM's library gives it.
func settleAsJSON(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			quote(child)
		} else {
			settleAsJSON(child)
		}
	}
	if node.Kind != yaml.ScalarNode {
		node.Tag = ""
		return
	}
	if node.Style != 0 {
		quote(node)
		return
	}
	if json.Valid([]byte(node.Value)) {
		return
	}
	value, err := k8syaml.YAMLToJSON([]byte(node.Value))
	if err != nil || strings.ContainsAny(string(value[:1]), `"[{`) {
		quote(node)
		return
	}
	node.Value, node.Tag = string(value), ""
}

func quote(node *yaml.Node) { node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle }
