// Package bindata embeds the templates: what all clouds share in ccm/, and a folder for each cloud.
package bindata

import "embed"

// FS holds every folder beside this file.
//
//go:embed */*
var FS embed.FS
