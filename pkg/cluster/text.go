package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text drops a byte-order mark, and decodes the UTF-16 that one may announce.
func Text(saved string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), saved)
	return text, err
}

// LineOf returns the line of text on which the JSON decoder gave up.
func LineOf(err *json.SyntaxError, text string) int {
	return 1 + strings.Count(text[:max(err.Offset-1, 0)], "\n")
}

// ReadText returns the text of a file of at most 4 MiB.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(saved) > maxFileSize {
		return "", fmt.Errorf("%s is larger than the limit of 4 MiB: give a file with only what is asked for", path)
	}
	return Text(string(saved))
}

// PastedText names the first line with something that comes with pasted text, that YAML forbids, and that its
// parsers' messages do not name. It is for a text that did not parse, and is empty if there is no such line.
func PastedText(text string) string {
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch indented := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(indented, "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{"):
			return fmt.Sprintf("line %d is indented with a tab: use spaces", number)
		case strings.HasPrefix(indented, "\u00a0") || strings.Contains(line, ":\u00a0"):
			return fmt.Sprintf("line %d has a no-break space: replace it with a plain one", number)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a fence of Markdown: remove it", number)
		case strings.HasPrefix(indented, "//"):
			return fmt.Sprintf("line %d is a comment with //: remove it", number)
		}
	}
	return ""
}
