package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

const sharedFileKey = "credentials"

// Credentials are a pair of keys, a role to assume with a web identity, or a role to assume with other credentials.
type Credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string

	RoleARN, SessionName string
	// TokenFile holds the web identity.
	TokenFile string
	// Source is who assumes the role, where that is no web identity.
	Source     *Credentials
	ExternalID string
	Duration   time.Duration
}

// credentialsIn reads the forms that OpenShift's cloud-credential-operator writes: a shared credentials file,
// or that file's settings as keys of their own, which win as variables do in the SDK.
func credentialsIn(secret cluster.Source) (*Credentials, error) {
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		// The autoscaler gets these as they are, and would sign with the line break.
		if value := secret.Data[key]; strings.HasPrefix(key, "aws_") && value != strings.TrimSpace(value) {
			return nil, fault.Invalid("CredentialsInvalid", "%s: %s starts or ends with a space or a line break: remove it", secret.Name, key)
		}
	}
	setting := func(key string) string { return strings.TrimSpace(secret.Data[key]) }
	keys := &Credentials{
		AccessKeyID: setting("aws_access_key_id"), SecretAccessKey: setting("aws_secret_access_key"), SessionToken: setting("aws_session_token"),
	}
	switch hasKeys, role := keys.AccessKeyID != "" && keys.SecretAccessKey != "", setting("role_arn"); {
	case hasKeys && role == "":
		return keys, nil
	case !hasKeys && role != "":
		return &Credentials{RoleARN: role, TokenFile: cmp.Or(setting("web_identity_token_file"), TokenFile)}, nil
	case hasKeys || setting(sharedFileKey) == "":
		return nil, fault.Invalid("CredentialsInvalid", "%s must have either aws_access_key_id and aws_secret_access_key, "+
			"or role_arn, or a shared credentials file under the key %s", secret.Name, sharedFileKey)
	}
	found, err := credentialsInFile(secret.Data[sharedFileKey])
	if err != nil {
		return nil, fault.Invalid("CredentialsInvalid", "%s, key %s: %v", secret.Name, sharedFileKey, err)
	}
	return found, nil
}

// harmlessMark is a byte-order mark before a comment or an empty line, which both versions of the SDK pass over.
var harmlessMark = regexp.MustCompile("^\ufeff[#;\r\n]")

// CheckAutoscalerFile returns why the autoscaler, which gets the Secret's file as it was saved, could not read it.
func (a Account) CheckAutoscalerFile(secret cluster.Source) error {
	// Keys of their own and a web identity reach it as variables.
	hasKeys := secret.Data["aws_access_key_id"] != "" && secret.Data["aws_secret_access_key"] != ""
	if hasKeys || a.Credentials == nil || a.Credentials.TokenFile != "" {
		return nil
	}
	saved := secret.Data[sharedFileKey]
	text, _ := cluster.Text(saved) // AccountOf has decoded it already.
	if text == saved || harmlessMark.MatchString(saved) {
		return nil
	}
	cause := "is in UTF-16"
	if strings.HasPrefix(saved, "\ufeff") {
		cause = "starts with a byte-order mark"
	}
	return fault.Invalid("CredentialsInvalid", "%s, key %s: the file %s, which the autoscaler cannot read: "+
		"save it as UTF-8 without a byte-order mark", secret.Name, sharedFileKey, cause)
}

// pipeName is how the SDK's messages name the file.
var pipeName = regexp.MustCompile(`/dev/fd/\d+`)

func credentialsInFile(saved string) (*Credentials, error) {
	text, err := cluster.Text(saved)
	if err != nil {
		return nil, err
	}
	// The SDK reads only files. A pipe is one that needs no writable folder, and puts no key on a disk.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		_, _ = io.WriteString(writer, text) // This fails only once the SDK has stopped reading.
	}()
	profile, err := config.LoadSharedConfigProfile(context.Background(), "default", func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = []string{}, []string{fmt.Sprint("/dev/fd/", reader.Fd())}
	})
	if link, ok := errors.AsType[config.SharedConfigAssumeRoleError](err); ok {
		return nil, fmt.Errorf("source_profile leads to no credentials: add the section [%s], with no word before the name, and its keys",
			link.Profile)
	}
	if _, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return nil, errors.New("there is no [default] profile: rename the one to use")
	}
	if err != nil {
		return nil, errors.New(pipeName.ReplaceAllString(err.Error(), "the file"))
	}
	return credentialsOf(&profile)
}

// credentialsOf chooses among a profile's settings in the SDK's order.
func credentialsOf(profile *config.SharedConfig) (_ *Credentials, err error) {
	var source *Credentials
	switch keys := profile.Credentials; {
	case profile.MFASerial != "":
		return nil, fmt.Errorf("[%s] has mfa_serial, and nobody could type the code: use a role that needs none", profile.Profile)
	case profile.Source != nil:
		source, err = credentialsOf(profile.Source)
	case keys.HasKeys():
		source = &Credentials{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}
	case cmp.Or(profile.CredentialSource, profile.CredentialProcess, profile.SSOSessionName, profile.SSOStartURL) != "":
		return nil, fmt.Errorf("[%s] has credential_source, credential_process or a single sign-on, which a pod cannot use: "+
			"give keys, or role_arn with source_profile or web_identity_token_file", profile.Profile)
	case profile.RoleARN != "":
		tokenFile := cmp.Or(profile.WebIdentityTokenFile, TokenFile)
		return &Credentials{RoleARN: profile.RoleARN, SessionName: profile.RoleSessionName, TokenFile: tokenFile}, nil
	default:
		return nil, fmt.Errorf("[%s] must have either aws_access_key_id and aws_secret_access_key, or role_arn", profile.Profile)
	}
	if err != nil || profile.RoleARN == "" {
		return source, err
	}
	role := &Credentials{RoleARN: profile.RoleARN, SessionName: profile.RoleSessionName, Source: source, ExternalID: profile.ExternalID}
	if profile.RoleDurationSeconds != nil {
		role.Duration = *profile.RoleDurationSeconds
	}
	return role, nil
}
