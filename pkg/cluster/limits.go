package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of one file. The parsers take several hundred bytes of memory for each value, and copy what an alias names.
const (
	maxFileSize    = 4 << 20
	maxEntries     = 100_000
	maxDepth       = 100
	maxAliasBytes  = 1 << 20
	maxAliasValues = 50_000
)

var (
	errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d levels: remove what is not needed", maxDepth)
	errAliases = errors.New("written out, its aliases would add more than the limit of 1 MiB or 50,000 values: use fewer")
)

// CheckYAML refuses YAML or JSON that is past the limits. It leaves errors of syntax to the parser.
func CheckYAML(text string) error {
	if err := checkEntries(text); err != nil {
		return err
	}
	var aliases aliasGrowth
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for root := new(yaml.Node); decoder.Decode(root) == nil; root = new(yaml.Node) {
		if err := aliases.add(root, 0, false); err != nil {
			return err
		}
	}
	return nil
}

// checkEntries counts the signs that can start a value, since parsing is what would take the memory.
func checkEntries(text string) error {
	count := 0
	for i := range len(text) {
		switch text[i] {
		case ':', ',', '[', '{', '?':
			count++
		case '-':
			inWord := i+1 < len(text) && text[i+1] > ' ' && text[i+1] <= '~'
			if !inWord {
				count++
			}
		}
	}
	if count > maxEntries {
		return errors.New("it has more than the limit of 100,000 keys and list items: keep only what is asked for")
	}
	return nil
}

// aliasGrowth is what the aliases of a file add to it.
type aliasGrowth struct{ bytes, values int }

func (g *aliasGrowth) addDocument(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	return g.add(&root, 0, false)
}

func (g *aliasGrowth) add(node *yaml.Node, depth int, copied bool) error {
	if node.Kind == yaml.AliasNode {
		node, copied = node.Alias, true
	}
	if copied {
		g.bytes += len(node.Value)
		g.values++
	}
	switch {
	case g.bytes > maxAliasBytes || g.values > maxAliasValues:
		return errAliases
	case depth > maxDepth:
		return errTooDeep
	}
	for _, child := range node.Content {
		if err := g.add(child, depth+1, copied); err != nil {
			return err
		}
	}
	return nil
}

// checkDepth takes valid JSON.
func checkDepth(value json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for depth := 0; depth <= maxDepth; {
		switch token, _ := decoder.Token(); token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
	return errTooDeep
}
