package ini

import (
	"slices"
	"strings"

	"gopkg.in/gcfg.v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

// Convert parses text, lets edit change it, and returns it as a config that gcfg has read back.
// Schema is a struct with the CCM's own keys and types; edit gets the text as gcfg reads it into one.
func Convert[Schema any](text string, edit func(*File, *Schema, *cloud.Config) error) (cloud.Config, error) {
	file, err := parse(text)
	if err != nil {
		return cloud.Config{}, err
	}
	values, err := read[Schema](file)
	if err != nil {
		return cloud.Config{}, err
	}
	var config cloud.Config
	inspectValues(file, &config)
	if err := edit(file, values, &config); err != nil {
		return cloud.Config{}, err
	}

	config.Text = file.Text()
	keys := len(file.Sections)
	for _, section := range file.Sections {
		keys += len(section.Entries)
	}
	if keys > cloud.MaxKeys {
		return cloud.Config{}, cloud.TooManyKeys()
	}
	written, err := parse(config.Text)
	if err != nil || !slices.EqualFunc(file.Sections, written.Sections, sameSection) {
		return cloud.Config{}, cloud.Invalid("a value from Infrastructure has a control character, which a config cannot hold: remove it")
	}
	if _, err := read[Schema](written); err != nil {
		return cloud.Config{}, err
	}
	return config, nil
}

func sameSection(a, b *Section) bool {
	return a.Header() == b.Header() && slices.EqualFunc(a.Entries, b.Entries, func(a, b Entry) bool {
		return a.Key == b.Key && a.Value == b.Value && a.Bare == b.Bare
	})
}

func read[Schema any](file *File) (*Schema, error) {
	values := new(Schema)
	if gcfg.FatalOnly(gcfg.ReadStringInto(values, file.Text())) == nil {
		return values, nil
	}
	// gcfg gives no line, so look for the entry that fails by itself.
	for _, section := range file.Sections {
		for _, entry := range section.Entries {
			if err := gcfg.FatalOnly(gcfg.ReadStringInto(new(Schema), section.Header()+"\n"+entry.text())); err != nil {
				return nil, cloud.Invalid("line %d: %s %s %s", entry.Line, section.Header(), entry.Key, expectation(entry, err))
			}
		}
	}
	return nil, cloud.Invalid("gcfg cannot read the config")
}

// WarnOfUnknownKeys names the keys that gcfg finds no place for in the schema.
func WarnOfUnknownKeys[Schema any](file *File, config *cloud.Config) {
	var unknown cloud.UnknownKeys
	asked := map[[2]string]bool{}
	for _, section := range file.Sections {
		for _, entry := range section.Entries {
			key := [2]string{strings.ToLower(section.Name), strings.ToLower(entry.Key)}
			if !asked[key] && gcfg.ReadStringInto(new(Schema), section.Header()+"\n"+entry.text()) != nil {
				unknown.Add(entry.Line, section.Header()+" ", entry.Key, entry.Value != "" && !strings.HasPrefix(entry.Value, "="))
			}
			asked[key] = true
		}
	}
	unknown.Warn(config)
}

// expectation stands in for gcfg's message, which quotes the value.
func expectation(entry Entry, err error) string {
	switch message := err.Error(); {
	case entry.Bare:
		return `needs a value: write "key = value"`
	case strings.Contains(message, "parse bool"):
		return "must be true or false"
	case strings.Contains(message, "duration"):
		return "must be a duration such as 30s"
	default:
		return "must be a whole number within its range"
	}
}

// noBreakSpace comes with text that is pasted from a web page.
const noBreakSpace = "\u00a0"

func inspectValues(file *File, config *cloud.Config) {
	for _, section := range file.Sections {
		for _, entry := range section.Entries {
			secret := cloud.IsSecretKey(entry.Key)
			if secret {
				config.Secrets = append(config.Secrets, entry.Value)
			}
			if strings.HasPrefix(entry.Value, noBreakSpace) || strings.HasSuffix(entry.Value, noBreakSpace) {
				config.Warn("NoBreakSpace", "line %d: the value of %s %s starts or ends with a no-break space, which the CCM keeps: remove it",
					entry.Line, section.Header(), entry.Key)
			}
			if entry.CutShort && (secret || strings.HasPrefix(strings.ToLower(entry.Key), "user")) {
				config.Warn("CredentialCutShort", "line %d: an unquoted # or ; starts a comment and cuts %s %s short: put the value in double quotes",
					entry.Line, section.Header(), entry.Key)
			}
		}
	}
}
