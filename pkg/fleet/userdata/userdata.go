// Package userdata makes what a machine runs at first boot: from a Secret, or built in.
package userdata

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"text/template"

	"github.com/cluster-cloud/cluster-cloud-operator/bindata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet/jointoken"
)

const (
	verbatimKey, templateKey = "userData", "userDataTemplate"

	// The Secret with which OpenShift's own workers boot.
	ignitionNamespace, ignitionSecret = "openshift-machine-api", "worker-user-data"

	maxOutput = 1 << 20
)

// Maker makes the user data of one cluster's groups.
type Maker struct {
	From     cluster.Getter
	Facts    *cluster.Facts
	Provider fleet.Provider
	// Token is called only for a template that uses one.
	Token func(*v1alpha1.NodeGroup) (jointoken.Token, error)
}

// For returns the group's user data.
func (m Maker) For(ctx context.Context, group *v1alpha1.NodeGroup) (*fleet.UserData, error) {
	values := &Values{&ClusterValues{ctx: ctx, maker: m}, group}
	switch {
	case group.Spec.UserData != nil:
		return fromSecret(cluster.ReadSecret(ctx, m.From, cluster.Namespace, group.Spec.UserData.SecretName), values, values.identity)
	case !m.Facts.Standalone:
		return fromSecret(cluster.ReadSecret(ctx, m.From, ignitionNamespace, ignitionSecret), values, values.identity)
	}
	return builtIn(m.Provider.JoinTemplate(), values, values.identity)
}

func builtIn[V any](path string, values V, identity func() []byte) (*fleet.UserData, error) {
	text, err := fs.ReadFile(bindata.FS, path)
	if err != nil {
		return nil, err
	}
	content, err := execute("the built-in user data", string(text), values)
	if err != nil {
		return nil, err
	}
	// The path stands for the text, so that a release that rewords it replaces no machine.
	return &fleet.UserData{Content: content, Identity: append([]byte(path), identity()...)}, nil
}

// fromSecret returns the Secret's user data as it is, or its template executed on values.
// identity is called after that, and returns those values whose change must replace the machines.
func fromSecret[V any](secret cluster.Source, values V, identity func() []byte) (*fleet.UserData, error) {
	if problem := secret.Require("UserDataMissing"); problem != nil {
		return nil, problem
	}
	verbatim, text := secret.Data[verbatimKey], secret.Data[templateKey]
	if (verbatim == "") == (text == "") {
		return nil, fault.Invalid("UserDataInvalid", "%s must have exactly one of the keys %s and %s", secret.Name, verbatimKey, templateKey)
	}
	if verbatim != "" {
		return &fleet.UserData{Content: []byte(verbatim), Identity: []byte(verbatim)}, nil
	}
	// A byte-order mark or a carriage return in the first line keeps a script from running.
	text, err := cluster.Text(text)
	if err != nil {
		return nil, fault.Invalid("UserDataInvalid", "%s: %s is not text: %v", secret.Name, templateKey, err)
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	content, err := execute(secret.Name, text, values)
	if err != nil {
		return nil, err
	}
	return &fleet.UserData{Content: content, Identity: append([]byte(text), identity()...)}, nil
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var functions = template.FuncMap{
	"base64": base64Of,
	"json": func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	},
	"shell": func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" },
}

// execute runs a template of user data. origin names it in messages.
func execute[V any](origin, text string, values V) ([]byte, error) {
	var output limitedBuffer
	parsed, err := template.New(templateKey).Option("missingkey=error").Funcs(functions).Parse(text)
	if err == nil {
		err = parsed.Execute(&output, values)
	}
	if cause, isFault := errors.AsType[*fault.Fault](err); isFault {
		return nil, cause
	}
	if err != nil {
		return nil, fault.Invalid("UserDataInvalid", "%s: %v", origin, err)
	}
	return output.text.Bytes(), nil
}

type limitedBuffer struct{ text bytes.Buffer }

func (b *limitedBuffer) Write(more []byte) (int, error) {
	if b.text.Len()+len(more) > maxOutput {
		return 0, errors.New("the template writes more than 1 MiB")
	}
	return b.text.Write(more)
}
