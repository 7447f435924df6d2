package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestTheArchiveHasWhatTheDockerfileBuilds(t *testing.T) {
	text, err := os.ReadFile(process.InCheckout("Dockerfile"))
	if err != nil {
		t.Fatal(err)
	}
	_, lastStage, _ := strings.Cut(string(text), "FROM scratch\n")
	var files, settings []string
	for line := range strings.Lines(lastStage) {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] != "COPY":
			settings = append(settings, strings.Join(words, " "))
		case words[2] == "/links/":
		case strings.HasPrefix(words[1], "--from="):
			files = append(files, words[3])
		default:
			for _, pattern := range words[1 : len(words)-1] {
				matches, _ := filepath.Glob(process.InCheckout(pattern))
				for _, match := range matches {
					files = append(files, words[len(words)-1]+filepath.Base(match))
				}
			}
		}
	}

	image := describe(process.InCheckout(), "binary", "roots")
	if got, want := slices.Sorted(maps.Keys(image.Files)), slices.Sorted(slices.Values(files)); !slices.Equal(got, want) {
		t.Errorf("the archive has\n%v\nand the Dockerfile\n%v", got, want)
	}
	for name, target := range image.Links {
		if !strings.Contains(string(text), "ln -s "+target+" /links"+name+"\n") || !strings.Contains(lastStage, " /links/ /\n") {
			t.Errorf("the Dockerfile does not link %s to %s", name, target)
		}
	}
	got := []string{"USER " + image.Config.User, `ENTRYPOINT ["` + strings.Join(image.Config.Entrypoint, `", "`) + `"]`}
	for key, value := range image.Config.Labels {
		got = append(got, "LABEL "+key+"="+value)
	}
	if !slices.Equal(got, settings) {
		t.Errorf("the archive has %q, and the Dockerfile %q", got, settings)
	}
}
