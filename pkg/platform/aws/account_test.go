package aws

import (
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

func TestCredentialsInEachForm(t *testing.T) {
	facts := &cluster.Facts{Infrastructure: &configv1.Infrastructure{Status: configv1.InfrastructureStatus{
		InfrastructureName: "test", PlatformStatus: &configv1.PlatformStatus{AWS: &configv1.AWSPlatformStatus{Region: "us-east-1"}},
	}}}
	keys := Credentials{AccessKeyID: "id", SecretAccessKey: "hunter2=", TokenFile: TokenFile}
	for _, test := range []struct {
		data    cluster.Data
		want    Credentials
		refusal string
	}{
		{data: cluster.Data{"aws_access_key_id": "id", "aws_secret_access_key": "hunter2="}, want: keys},
		{data: cluster.Data{"credentials": "\ufeff[default]\r\n# a = b\r\nAWS_ACCESS_KEY_ID=id\r\n\r\naws_secret_access_key = hunter2=\r\n[other]\r\naws_access_key_id = x"}, want: keys},
		{data: cluster.Data{"credentials": "[default]\nrole_arn = arn\nweb_identity_token_file = /token"}, want: Credentials{RoleARN: "arn", TokenFile: "/token"}},
		{data: cluster.Data{"aws_access_key_id": "id", "aws_secret_access_key": "hunter2\n"}, refusal: "line break"},
		{data: cluster.Data{"aws_secret_access_key": "hunter2"}, refusal: "must have either"},
		{data: cluster.Data{"aws_access_key_id": "id", "aws_secret_access_key": "hunter2", "role_arn": "arn"}, refusal: "must have either"},
		{data: cluster.Data{"credentials": "[other]\naws_access_key_id = id\naws_secret_access_key = hunter2"}, refusal: "[default]"},
	} {
		// A Secret that is there but unusable must not lead to the default chain.
		account, err := AccountOf(facts, cluster.Source{Name: "Secret s", Data: test.data}, true)
		if test.refusal == "" && (err != nil || *account.Credentials != test.want) ||
			test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: %+v, %v", test.data, account.Credentials, err)
		}
	}
}
