package document

import (
	"encoding/json"
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

func rewrite(format Format, text string, edit func(*Map)) (string, error) {
	root, err := format.Parse(text)
	if err != nil {
		return "", err
	}
	config, err := format.Convert(root, Keys{}, func(*cloud.Config) error { edit(root); return nil })
	return config.Text, err
}

func unchanged(*Map) {}

// sigs.k8s.io/yaml is what Azure's CCM reads JSON with, and is built on the YAML reader that vSphere's uses.
func TestAnyTextReachesTheCCM(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	texts := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(" \t\r\n#:-*&!|'\"\\{[0.1eyno~\u0085\u2028\ufeff"))),
		rapid.SampledFrom([]string{"yes", "No", "null", "0123", "1e3", "1:30", "2001-01-01", "<<", ".inf"}))
	rapid.Check(t, func(t *rapid.T) {
		value := texts.Draw(t, "value")
		for _, format := range []Format{JSON, YAML} {
			text, err := rewrite(format, "", func(root *Map) { root.Map("a").Set("b", String(value)) })
			var got map[string]map[string]any
			if err != nil || yaml.Unmarshal([]byte(text), &got) != nil || got["a"]["b"] != value {
				t.Fatalf("%v: %q reads as %#v", err, text, got)
			}
			if again, err := rewrite(format, text, unchanged); again != text {
				t.Fatalf("%q became %q (%v)", text, again, err)
			}
		}
	})
}

func TestOrderAndSpellingAreKept(t *testing.T) {
	for _, c := range []struct {
		format Format
		text   string
	}{
		{JSON, "{\n  \"z\": 12345678901234567890123,\n  \"a\": 1.10,\n  \"m\": [],\n  \"n\": null\n}\n"},
		{YAML, "z: 0123\na: yes\nm: \"1.10\"\nn:\n"},
	} {
		if got, err := rewrite(c.format, c.text, func(root *Map) { root.Map("absent").Get("key") }); got != c.text {
			t.Errorf("%q became %q (%v)", c.text, got, err)
		}
	}
}

func TestAConfigThatWouldExplodeIsRefused(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name < 'm'; name++ {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 8) + "]\n"
	}
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{YAML, bomb, "limit of 1 MiB"},
		{YAML, "a: &a [*a]", "100 levels"},
		{JSON, `{"a":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}", "levels deep"},
		{JSON, "{\n\"a\": \"\xff\"}", "line 2 is not UTF-8"},
	} {
		if _, err := c.format.Parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1e999, -0, true, null, "\ud83d\ude00\/"], "a": {"": {}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		written, err := rewrite(JSON, text, unchanged)
		read := func(text string) (value map[string]any) {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if decoder.Decode(&value) != nil || len(value) == 0 {
				return nil
			}
			return value
		}
		if err == nil && !reflect.DeepEqual(read(text), read(written)) {
			t.Errorf("%q became %q", text, written)
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &x {b: [1, 'c'], password: p #q\n}\nd:\n  <<: *x\n  e: |\n    f\n---\n")
	f.Add("fd00::: a")
	f.Fuzz(func(t *testing.T, text string) {
		if written, err := rewrite(YAML, text, unchanged); err == nil {
			if again, err := rewrite(YAML, written, unchanged); again != written {
				t.Errorf("%q became %q and then %q (%v)", text, written, again, err)
			}
		}
	})
}
