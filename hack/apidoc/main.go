// Command apidoc prints the API reference, in Markdown, from the CRDs in the files that it is given.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	fmt.Print("# API reference\n\n<!-- Written by `make generate` from the comments in pkg/apis. Edit those instead. -->\n\n" +
		"All kinds are cluster-scoped. `[]` marks the items of a list.\n")
	for _, path := range os.Args[1:] {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(text, &crd)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		printKind(&crd)
	}
}

func printKind(crd *apiextensionsv1.CustomResourceDefinition) {
	version := crd.Spec.Versions[0]
	root := version.Schema.OpenAPIV3Schema
	fmt.Printf("\n## %s\n\n`apiVersion: %s/%s`\n\n%s\n", crd.Spec.Names.Kind, crd.Spec.Group, version.Name, oneLine(root.Description))
	for _, rule := range root.XValidations {
		fmt.Printf("\nRule: %s.\n", rule.Message)
	}
	for _, part := range []string{"spec", "status"} {
		if field, found := root.Properties[part]; found {
			fmt.Printf("\n| Field | Type | Meaning | Rules |\n|---|---|---|---|\n")
			printField(part, field, slices.Contains(root.Required, part))
		}
	}
}

// upstreamTypes are Kubernetes' own types, which its reference describes.
var upstreamTypes = map[string]string{"conditions": "list of Condition", "resources": "ResourceRequirements"}

func printField(path string, field schema, required bool) {
	name := path[strings.LastIndex(path, ".")+1:]
	kind, isUpstream := upstreamTypes[name]
	if !isUpstream {
		kind = typeOf(field)
	}
	rules := rulesOf(field)
	if required {
		rules = slices.Insert(rules, 0, "required")
	}
	cell := strings.NewReplacer("|", `\|`).Replace
	// A Go comment starts with the field's Go name, which users do not type.
	meaning := oneLine(field.Description)
	if first, rest, _ := strings.Cut(meaning, " "); strings.EqualFold(strings.TrimSuffix(first, ","), name) {
		meaning = "`" + name + "`" + first[len(name):] + " " + rest
	}
	fmt.Printf("| `%s` | %s | %s | %s |\n", path, kind, cell(meaning), cell(strings.Join(rules, "<br>")))
	if isUpstream {
		return
	}
	if field.Items != nil {
		path, field = path+"[]", *field.Items.Schema
	}
	for _, child := range slices.Sorted(maps.Keys(field.Properties)) {
		printField(path+"."+child, field.Properties[child], slices.Contains(field.Required, child))
	}
}

func typeOf(field schema) string {
	switch {
	case field.XIntOrString:
		return "quantity"
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map of " + typeOf(*field.AdditionalProperties.Schema)
	}
	return field.Type
}

func rulesOf(field schema) (rules []string) {
	if field.Default != nil {
		rules = append(rules, "default `"+strings.Trim(string(field.Default.Raw), `"`)+"`")
	}
	var values []string
	for _, value := range field.Enum {
		values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
	}
	if len(values) > 0 {
		rules = append(rules, "one of "+strings.Join(values, ", "))
	}
	rules = slices.Concat(rules, limit("at least %v", field.Minimum), limit("at most %v", field.Maximum),
		limit("at most %v characters", field.MaxLength), limit("%v or more items", field.MinItems),
		limit("at most %v items", field.MaxItems), limit("at most %v entries", field.MaxProperties))
	if field.Pattern != "" {
		rules = append(rules, "matches `"+field.Pattern+"`")
	}
	for _, rule := range field.XValidations {
		rules = append(rules, "refused with: "+rule.Message)
	}
	if field.Items != nil {
		for _, rule := range rulesOf(*field.Items.Schema) {
			rules = append(rules, "each item: "+rule)
		}
	}
	return rules
}

func limit[Number int64 | float64](format string, number *Number) []string {
	if number == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, int64(*number))}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
