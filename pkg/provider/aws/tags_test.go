package aws

import (
	"slices"
	"testing"
	"time"
)

// Groups in users' accounts have these tags, so every later release must read them.
func TestStoredTagsAreStillRead(t *testing.T) {
	stored := tags{
		"Name": "test-batch", "team": "batch", "theirs": "x",
		"clustercloud.io/written-tags": "3NHVIyosi0",
		"clustercloud.io/hold":         "2026-01-02T03:04:05.5Z/3",
	}
	if got := stored.written().keys(); !slices.Equal(got, []string{"Name", "team"}) {
		t.Errorf("the ledger lists %q", got)
	}
	if got := holdFrom(stored); got.Baseline != 3 || !got.From.Equal(time.Date(2026, 1, 2, 3, 4, 5, 5e8, time.UTC)) {
		t.Errorf("the hold is %+v", got)
	}
}
