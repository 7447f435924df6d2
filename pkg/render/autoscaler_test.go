package render_test

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/text/encoding/unicode"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/samples"
)

func TestACredentialsFileThatTheAutoscalerCannotReadIsNamed(t *testing.T) {
	const mark, keys = "\ufeff", "[default]\naws_access_key_id = id\naws_secret_access_key = hunter2\n"
	utf16 := must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(keys))
	file := func(text string) cluster.Data { return cluster.Data{"credentials": text} }
	for name, test := range map[string]struct {
		data  cluster.Data
		cause string
	}{
		"clean":                   {data: file(keys)},
		"CRLF":                    {data: file(strings.ReplaceAll(keys, "\n", "\r\n"))},
		"a byte-order mark":       {file(mark + keys), "byte-order mark"},
		"UTF-16":                  {file(utf16), "UTF-16"},
		"a mark before a source":  {file(mark + strings.Replace(keys, "default", "b", 1) + "[default]\nrole_arn=a\nsource_profile=b"), "mark"},
		"a mark before another":   {file(mark + "[other]\na = b\n" + keys), "mark"},
		"a mark before a comment": {data: file(mark + "# mine\n" + keys)},
		"a web identity":          {data: file(mark + "[default]\nrole_arn = arn\n")},
		"keys beside the file":    {data: cluster.Data{"credentials": mark + keys, "aws_access_key_id": "id", "aws_secret_access_key": "s"}},
	} {
		facts, secret := samples.Of("aws").Facts(), cluster.Source{Name: "Secret mine", Data: test.data}
		facts.Infrastructure.Status.PlatformStatus.AWS = &configv1.AWSPlatformStatus{Region: "us-east-1"}
		facts.Settings.Autoscaler.Image = "example.com/autoscaler"
		facts.Autoscaling = &cluster.Autoscaling{JoinTimeout: time.Minute, Credentials: secret}
		if _, err := aws.AccountOf(facts, secret, false); err != nil {
			t.Errorf("%s: refused for the node groups: %v", name, err)
		}
		plan := render.SteadyState(facts)
		if len(plan.Problems) > 0 || (len(plan.AutoscalerProblems) > 0) != (test.cause != "") {
			t.Errorf("%s: got %v and %v", name, plan.Problems, plan.AutoscalerProblems)
		}
		for _, problem := range plan.AutoscalerProblems {
			for _, want := range []string{secret.Name, test.cause, "save it as UTF-8"} {
				if !strings.Contains(problem.Message, want) || strings.Contains(problem.Message, "hunter2") {
					t.Errorf("%s: got %q, want %q", name, problem.Message, want)
				}
			}
		}
	}
}
