// Package ini edits configs in the syntax of gcfg, the parser that the CCMs use, without losing what it does not know.
//
// gcfg itself can only read into a struct, which drops unknown keys, and cannot write.
package ini

import (
	"slices"
	"strings"
)

// File is a config without its comments. As in gcfg, the case of section and key names does not matter.
type File struct {
	Sections []*Section
}

// Section is all the entries under one header, in their order.
type Section struct {
	Name, Subsection string
	Line             int
	Entries          []Entry
}

// Entry is one key. A key may be repeated: gcfg appends to a list, and otherwise takes the last.
type Entry struct {
	Key, Value string
	// Bare is a key with no "=", which gcfg reads as true, or as emptying a list.
	Bare bool
	Line int
	// CutShort is set where a comment looks like the rest of the value.
	CutShort bool
}

// Section returns the section of that name with no subsection, adding it if needed.
func (f *File) Section(name string) *Section {
	for _, section := range f.Sections {
		if section.Is(name) && section.Subsection == "" {
			return section
		}
	}
	section := &Section{Name: name}
	f.Sections = append(f.Sections, section)
	return section
}

// Is reports whether the section has that name.
func (s *Section) Is(name string) bool { return strings.EqualFold(s.Name, name) }

// Last returns the entry that counts for key, or an empty one.
func (s *Section) Last(key string) Entry {
	if i := s.last(key); i >= 0 {
		return s.Entries[i]
	}
	return Entry{}
}

// All returns every entry for key, which for a list all count.
func (s *Section) All(key string) []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return !strings.EqualFold(e.Key, key) })
}

// Get returns the value that counts for key.
func (s *Section) Get(key string) string { return s.Last(key).Value }

// Has reports whether the key is there, even if empty.
func (s *Section) Has(key string) bool { return s.last(key) >= 0 }

// Set replaces the value that counts for key, or adds it.
func (s *Section) Set(key, value string) {
	if i := s.last(key); i >= 0 {
		s.Entries[i].Value, s.Entries[i].Bare = value, false
		return
	}
	s.Add(key, value)
}

// SetDefault adds the key unless it is there.
func (s *Section) SetDefault(key, value string) {
	if !s.Has(key) {
		s.Add(key, value)
	}
}

// Add appends an entry.
func (s *Section) Add(key, value string) {
	s.Entries = append(s.Entries, Entry{Key: key, Value: value})
}

// Delete removes every entry for key.
func (s *Section) Delete(key string) {
	s.Entries = slices.DeleteFunc(s.Entries, func(e Entry) bool { return strings.EqualFold(e.Key, key) })
}

func (s *Section) last(key string) int {
	for i, entry := range slices.Backward(s.Entries) {
		if strings.EqualFold(entry.Key, key) {
			return i
		}
	}
	return -1
}

var (
	escapeSubsection = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	escapeValue      = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
)

// Header returns the section's first line.
func (s *Section) Header() string {
	if s.Subsection == "" {
		return "[" + s.Name + "]"
	}
	return "[" + s.Name + ` "` + escapeSubsection.Replace(s.Subsection) + `"]`
}

func (e Entry) text() string {
	switch {
	case e.Bare:
		return e.Key
	case e.Value == "" || e.Value != strings.TrimSpace(e.Value) || strings.ContainsAny(e.Value, "#;\"\\\n\t"):
		return e.Key + ` = "` + escapeValue.Replace(e.Value) + `"`
	default:
		return e.Key + " = " + e.Value
	}
}

// Text returns the file as gcfg reads it.
func (f *File) Text() string {
	var text strings.Builder
	for i, section := range f.Sections {
		if i > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(section.Header() + "\n")
		for _, entry := range section.Entries {
			text.WriteString(entry.text() + "\n")
		}
	}
	return text.String()
}
