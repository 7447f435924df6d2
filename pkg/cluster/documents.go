package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// Document is one object in a file, not yet decoded.
type Document struct {
	Path string
	// Group and Kind are as written, and may be empty.
	Group, Kind string
	Key         client.ObjectKey
	JSON        []byte
}

// Is reports whether the document has the kind of object.
func (d Document) Is(object client.Object) bool {
	// operator.openshift.io has kinds of the same names as config.openshift.io.
	return strings.EqualFold(d.Kind, kindOf(object)) && d.Group != "operator.openshift.io"
}

// Decode fills object. Unknown fields are ignored, and the case of field names does not matter.
func (d Document) Decode(object client.Object) error {
	err := json.Unmarshal(d.JSON, object)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The library's message may quote the value, which may be a secret.
		found, _, _ := strings.Cut(mismatch.Value, " ")
		err = fmt.Errorf("%s must be a %s (found: %s): check its quotes and indentation", mismatch.Field, mismatch.Type.Kind(), found)
	}
	if err != nil {
		return fault.Invalid("InvalidFile", "%s: %s: %v", d.Path, kindOf(object), err)
	}
	return nil
}

// ReadDocuments returns the objects in a YAML or JSON file, with each List replaced by its items.
func ReadDocuments(path string) ([]Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return parseDocuments(path, text)
}

// lineEnds are all alike to YAML, but the reader that splits a file into documents knows only LF.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseDocuments(path, text string) ([]Document, error) {
	text = lineEnds.Replace(text)
	if err := checkEntries(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var documents []Document
	var aliases aliasGrowth
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for number := 1; ; number++ {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var values []json.RawMessage
		if err == nil {
			values, err = toJSON(chunk, &aliases)
		}
		if errors.Is(err, errAliases) || errors.Is(err, errTooDeep) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err != nil {
			cause := cmp.Or(PastedText(string(chunk)), withoutQuotedText(err))
			return nil, fmt.Errorf("%s: document %d is not valid YAML or JSON: %s", path, number, cause)
		}
		for _, value := range values {
			if err := checkDepth(value); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			documents, err = appendObjects(documents, Document{Path: path, JSON: value}, 0)
			if err != nil {
				return nil, err
			}
		}
	}
}

// toJSON refuses repeated keys, or two objects joined without "---" would read as the second.
func toJSON(chunk []byte, aliases *aliasGrowth) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(chunk)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil || value[0] != '{' && value[0] != '[' {
			break
		}
		values = append(values, value)
	}
	if err := aliases.addDocument(string(chunk)); err != nil {
		return nil, err
	}
	value, err := yaml.YAMLToJSONStrict(chunk)
	return []json.RawMessage{value}, err
}

// The YAML parser quotes an anchor or a tagged value, which an unquoted password can look like.
var quotedText = regexp.MustCompile("(anchor) '.*'|`.*`|(map key):.*")

func withoutQuotedText(err error) string {
	message := strings.Join(strings.Fields(quotedText.ReplaceAllString(err.Error(), "$1$2")), " ")
	if first, _, repeated := strings.Cut(message, " already set in map"); repeated {
		return first + ` appears twice: remove one, or separate two objects with a line "---"`
	}
	return message
}

// maxListDepth is small because each List holds a copy of its items.
const maxListDepth = 4

// appendObjects adds the document, or its items. One that names no kind keeps the one that it is given.
func appendObjects(documents []Document, document Document, listDepth int) (_ []Document, err error) {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
		Items            []json.RawMessage
	}
	switch {
	case bytes.HasPrefix(document.JSON, []byte("[")):
		_ = json.Unmarshal(document.JSON, &head.Items) // An array of anything fits.
	case bytes.HasPrefix(document.JSON, []byte("{")):
		_ = json.Unmarshal(document.JSON, &head) // Decode reports a wrong type, if this object is wanted.
	default:
		return documents, nil
	}
	if head.Items == nil {
		document.Group, _, _ = strings.Cut(head.APIVersion, "/")
		document.Kind = cmp.Or(head.Kind, document.Kind)
		document.Key = client.ObjectKey{Namespace: head.Metadata.Namespace, Name: head.Metadata.Name}
		return append(documents, document), nil
	}
	if listDepth == maxListDepth {
		return nil, fmt.Errorf("%s: its Lists are nested deeper than the limit of %d: put the objects in one List", document.Path, maxListDepth)
	}
	itemKind := strings.TrimSuffix(head.Kind, "List")
	for _, item := range head.Items {
		documents, err = appendObjects(documents, Document{Path: document.Path, Kind: itemKind, JSON: item}, listDepth+1)
		if err != nil {
			return nil, err
		}
	}
	return documents, nil
}
