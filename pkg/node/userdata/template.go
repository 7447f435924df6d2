package userdata

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	template "github.com/DataDog/datadog-agent/pkg/template/text"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

const maxOutput = 1 << 20

// templateValues are what a template may ask for.
type templateValues interface {
	byName() lookups
	// identity returns those that it has asked for and whose change must replace the machines.
	identity() []byte
}

// A lookup works out one value. It is called only if the template comes to that value.
type lookup func() (any, error)

type lookups map[string]lookup

func fallible[Value any](get func() (Value, error)) lookup {
	return func() (any, error) { return get() }
}

func certain[Value any](get func() Value) lookup {
	return func() (any, error) { return get(), nil }
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var functions = template.FuncMap{
	"base64": base64Of,
	"json": func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	},
	"shell": func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" },
}

var missingKey = regexp.MustCompile(`map has no entry for key "(\w+)"$`)

// execute runs a template of user data. origin names it in messages. This copy of text/template calls no methods,
// so the template starts with no values, and runs again with each one that it misses.
func execute(origin, text string, pending lookups) ([]byte, error) {
	parsed, err := template.New(templateKey).Option("missingkey=error").Funcs(functions).Parse(text)
	for known := map[string]any{}; err == nil; {
		var output limitedBuffer
		if err = parsed.Execute(&output, known); err == nil {
			return output.text.Bytes(), nil
		}
		if missed := missingKey.FindStringSubmatch(err.Error()); missed != nil && pending[missed[1]] != nil {
			known[missed[1]], err = pending[missed[1]]()
			delete(pending, missed[1])
		}
	}
	if cause, isFault := errors.AsType[*fault.Fault](err); isFault {
		return nil, cause
	}
	return nil, fault.Invalid("UserDataInvalid", "%s: %v", origin, err)
}

type limitedBuffer struct{ text bytes.Buffer }

func (b *limitedBuffer) Write(more []byte) (int, error) {
	if b.text.Len()+len(more) > maxOutput {
		return 0, errors.New("the template writes more than 1 MiB")
	}
	return b.text.Write(more)
}
