package cloud

import (
	"fmt"
	"regexp"
	"strings"
)

// Anything else may be the rest of a secret that was broken over two lines.
var keyName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

// UnknownKeys collects the keys that the CCM passes over without a word.
type UnknownKeys struct{ named []string }

// Add notes a key. Section is what goes before its name, and a key with no value is not named.
func (u *UnknownKeys) Add(line int, section, key string, hasValue bool) {
	if !hasValue || !keyName.MatchString(key) {
		section, key = "", "the key"
	}
	u.named = append(u.named, fmt.Sprintf("%s%s on line %d", section, key, line))
}

// Warn adds one warning for all of them.
func (u *UnknownKeys) Warn(config *Config) {
	const most = 8
	if len(u.named) == 0 {
		return
	}
	list := strings.Join(u.named[:min(len(u.named), most)], ", ")
	if len(u.named) > most {
		list += fmt.Sprintf(" and %d more", len(u.named)-most)
	}
	config.Warn("UnknownKey", "the CCM ignores %s: correct the spelling or the section, or remove what no other program reads", list)
}
