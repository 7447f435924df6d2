package cluster

import (
	"bufio"
	"bytes"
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

func parseDocuments(path, text string) ([]Document, error) {
	var documents []Document
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for number := 1; ; number++ {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var values []json.RawMessage
		if err == nil {
			values, err = toJSON(chunk)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: document %d is not valid YAML or JSON: %s", path, number, withoutQuotedText(err))
		}
		for _, value := range values {
			documents = appendObjects(documents, path, "", value)
		}
	}
}

// toJSON refuses repeated keys, or two objects joined without "---" would read as the second.
func toJSON(chunk []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(chunk)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			value, err = yaml.YAMLToJSONStrict(chunk)
			return []json.RawMessage{value}, err
		}
		values = append(values, value)
	}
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

func appendObjects(documents []Document, path, itemKind string, value json.RawMessage) []Document {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
		Items            []json.RawMessage
	}
	switch {
	case bytes.HasPrefix(value, []byte("[")):
		_ = json.Unmarshal(value, &head.Items) // An array of anything fits.
	case bytes.HasPrefix(value, []byte("{")):
		_ = json.Unmarshal(value, &head) // Decode reports a wrong type, if this object is wanted.
	default:
		return documents
	}
	if head.Items != nil {
		for _, item := range head.Items {
			documents = appendObjects(documents, path, strings.TrimSuffix(head.Kind, "List"), item)
		}
		return documents
	}
	if head.Kind == "" {
		head.Kind = itemKind
	}
	group, _, _ := strings.Cut(head.APIVersion, "/")
	return append(documents, Document{Path: path, Group: group, Kind: head.Kind, JSON: value,
		Key: client.ObjectKey{Namespace: head.Metadata.Namespace, Name: head.Metadata.Name}})
}
