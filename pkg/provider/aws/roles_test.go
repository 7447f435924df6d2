package aws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	platform "github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func TestEachRoleIsAssumedByItsSourceProfile(t *testing.T) {
	var calls []string
	signer := regexp.MustCompile(`Credential=([^/]+)/`)
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role := r.FormValue("RoleArn")
		calls = append(calls, fmt.Sprintf("%s assumes %s%s", signer.FindStringSubmatch(r.Header.Get("Authorization"))[1], role,
			r.FormValue("ExternalId")))
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, role)
	}))
	defer tokens.Close()
	facts := &cluster.Facts{Infrastructure: &configv1.Infrastructure{Status: configv1.InfrastructureStatus{
		InfrastructureName: "test", PlatformStatus: &configv1.PlatformStatus{AWS: &configv1.AWSPlatformStatus{
			Region: "us-east-1", ServiceEndpoints: []configv1.AWSServiceEndpoint{{Name: "sts", URL: tokens.URL}},
		}},
	}}}
	account, err := platform.AccountOf(facts, cluster.Source{Data: cluster.Data{"credentials": `
[default]
role_arn = nodes
source_profile = hub
external_id = -42
[hub]
role_arn = hub
source_profile = base
[base]
aws_access_key_id = user
aws_secret_access_key = s`}}, false)
	must.Succeed(t, err)
	session, err := Config{Account: account}.session(t.Context(), Options{})
	must.Succeed(t, err)
	keys, err := session.Credentials.Retrieve(t.Context())
	if err != nil || keys.AccessKeyID != "nodes" || !slices.Equal(calls, []string{"user assumes hub", "hub assumes nodes-42"}) {
		t.Errorf("signing as %q after %q: %v", keys.AccessKeyID, calls, err)
	}
}
