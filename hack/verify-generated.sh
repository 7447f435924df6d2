#!/usr/bin/env bash
# Fails if `make generate` or `go mod tidy` would change a file.
set -euo pipefail
cd "$(dirname "$0")/.."
checksums() { git ls-files -z --cached --others --exclude-standard | sort -z | xargs -0 cksum; }

before=$(checksums)
make --no-print-directory generate
if ! diff <(echo "$before") <(checksums); then
  echo "generated files were out of date: commit what 'make generate' has just written" >&2
  exit 1
fi
go mod tidy -diff
