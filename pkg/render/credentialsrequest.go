package render

import (
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/bindata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
)

// GroupsCredentialsRequest returns what asks OpenShift for the credentials of node groups, or nil where nothing does.
// It is not in the payload, which would give every cluster a user that can launch machines.
func (p *Plan) GroupsCredentialsRequest() (*unstructured.Unstructured, error) {
	if p.Platform != &aws.Platform || p.facts.Standalone {
		return nil, nil
	}
	text, err := fs.ReadFile(bindata.FS, "node-groups/aws-credentials-request.yaml")
	if err != nil {
		return nil, err
	}
	request := &unstructured.Unstructured{}
	return request, yaml.Unmarshal(text, request)
}
