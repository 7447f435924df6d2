package localcluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  users: ["` + OperatorUser + `"]
- level: None
`

// Request is one entry of the API server's audit log.
type Request struct {
	Verb           string
	ObjectRef      struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

// IsWrite reports whether the request asked for a change.
func (r Request) IsWrite() bool { return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) }

func (r Request) String() string {
	ref := r.ObjectRef
	return fmt.Sprintf("%s %s/%s %s/%s: %d", r.Verb, ref.Resource, ref.Subresource, ref.Namespace, ref.Name, r.ResponseStatus.Code)
}

// OperatorRequests returns every request that the operator's ServiceAccount has made, oldest first.
func (c *Cluster) OperatorRequests() ([]Request, error) {
	log, err := os.ReadFile(c.path("audit.log"))
	if err != nil {
		return nil, err
	}
	var requests []Request
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}
