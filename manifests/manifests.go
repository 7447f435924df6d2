// Package manifests embeds the release payload, from which `install` derives what it prints.
package manifests

import "embed"

// FS holds the files that the cluster-version operator applies, in the order of their names.
//
//go:embed *.yaml
var FS embed.FS
