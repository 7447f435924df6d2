package aws

import (
	"strconv"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// recordTag holds a provider.Record. It is one tag because a group may have only 50, most of them its labels.
	recordTag = "clustercloud.io/record"
	// holdTag, as <time>/<capacity>, is on a group that an earlier release rolled by raising that capacity by one.
	// It is read as a raise, and removed with the first change to the tags.
	holdTag = "clustercloud.io/hold"
)

func recordFrom(t tags) provider.Record {
	record := provider.ParseRecord(t[recordTag])
	_, text, _ := strings.Cut(t[holdTag], "/")
	if capacity, err := strconv.ParseInt(text, 10, 16); err == nil && capacity > 0 {
		record.Raise = provider.Raise{From: int32(capacity), To: int32(capacity) + 1}
	}
	return record
}

func recordTags(record provider.Record) tags {
	if text := record.String(); text != "" {
		return tags{recordTag: text}
	}
	return nil
}
