package process

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

var checkout = sync.OnceValue(func() string {
	dir, _ := filepath.Abs(".") // Without a working directory, Tool reports what is missing.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

// InCheckout returns a path below the root of the checkout that holds the working directory.
func InCheckout(elements ...string) string {
	return filepath.Join(append([]string{checkout()}, elements...)...)
}

// Tool returns the path of a program that `make tools` installs.
func Tool(name string) (string, error) { return existing(InCheckout(".tools", "bin", name), "tools") }

// Operator returns the path of the binary that `make build` writes.
func Operator() (string, error) {
	return existing(InCheckout("bin", "cluster-cloud-operator"), "build")
}

func existing(path, target string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w: run `make %s`", err, target)
	}
	return path, nil
}
