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
