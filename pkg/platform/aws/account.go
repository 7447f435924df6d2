package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

const (
	// TokenFile is where the autoscaler's pod has its ServiceAccount token, which is for TokenAudience.
	TokenFile, TokenAudience = "/var/run/secrets/openshift/serviceaccount/token", "sts.amazonaws.com"
	// AutoscaledTag is a discovery tag of our own. The usual two may be someone else's, on a group that we must
	// not scale or could not pause.
	AutoscaledTag = "clustercloud.io/autoscaled"

	sharedFileKey = "credentials"
)

// Account is how the operator and the autoscaler reach the cluster's machines.
type Account struct {
	ClusterID, Region string
	// Endpoints are URLs by Infrastructure's name for the service, such as ec2.
	Endpoints    map[string]string
	ResourceTags map[string]string
	// Credentials, if nil, come from the SDK's default chain.
	Credentials *Credentials
}

// Credentials are a pair of keys, or a role to assume with a web identity.
type Credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	RoleARN, TokenFile                         string
}

// AccountOf returns the account, with the credentials in secret. Only with defaultChain may that be absent.
func AccountOf(facts *cluster.Facts, secret cluster.Source, defaultChain bool) (Account, error) {
	account := Account{ClusterID: facts.ClusterName(), Region: status(facts).Region, Endpoints: map[string]string{}, ResourceTags: map[string]string{}}
	if account.ClusterID == "" || account.Region == "" {
		return Account{}, fault.Invalid("InvalidInfrastructure",
			"groups of machines need status.infrastructureName and status.platformStatus.aws.region in Infrastructure cluster: set them")
	}
	for _, tag := range status(facts).ResourceTags {
		account.ResourceTags[tag.Key] = tag.Value
	}
	for _, endpoint := range serviceEndpoints(facts) {
		service := strings.ToLower(endpoint.Name)
		if !slices.Contains([]string{"ec2", "autoscaling", "sts", "elasticloadbalancing", "ssm"}, service) {
			continue
		}
		address, ok := endpointURL(strings.TrimSpace(endpoint.URL))
		if !ok {
			return Account{}, fault.Invalid("InvalidInfrastructure", "Infrastructure's service endpoint %q does not parse: write it as https://host", endpoint.Name)
		}
		account.Endpoints[service] = address
	}
	if defaultChain && secret.Data == nil && secret.Err == nil {
		return account, nil
	}
	if problem := secret.Require(cloud.ReasonCredentialsMissing); problem != nil {
		return account, problem
	}
	var err error
	account.Credentials, err = credentialsIn(secret)
	return account, err
}

// credentialsIn reads the forms that OpenShift's cloud-credential-operator writes: a shared credentials file,
// or that file's settings as keys of their own.
func credentialsIn(secret cluster.Source) (*Credentials, error) {
	profile := defaultProfile(secret.Data[sharedFileKey])
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		// The autoscaler gets these as they are, and would sign with the line break.
		if value := secret.Data[key]; strings.HasPrefix(key, "aws_") && value != strings.TrimSpace(value) {
			return nil, fault.Invalid("CredentialsInvalid", "%s: %s starts or ends with a space or a line break: remove it", secret.Name, key)
		}
	}
	setting := func(key string) string { return cmp.Or(strings.TrimSpace(secret.Data[key]), profile[key]) }
	found := &Credentials{
		AccessKeyID:     setting("aws_access_key_id"),
		SecretAccessKey: setting("aws_secret_access_key"),
		SessionToken:    setting("aws_session_token"),
		RoleARN:         setting("role_arn"),
		TokenFile:       cmp.Or(setting("web_identity_token_file"), TokenFile),
	}
	if hasKeys := found.AccessKeyID != "" && found.SecretAccessKey != ""; hasKeys == (found.RoleARN != "") {
		return nil, fault.Invalid("CredentialsInvalid", "%s must have either aws_access_key_id and aws_secret_access_key, "+
			"or role_arn: as keys, or in the [default] profile under the key %s", secret.Name, sharedFileKey)
	}
	return found, nil
}

// defaultProfile reads text in memory; the SDK's own parser reads only files.
func defaultProfile(file string) map[string]string {
	settings, inDefault := map[string]string{}, false
	for line := range strings.Lines(strings.TrimPrefix(file, "\ufeff")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inDefault = strings.HasPrefix(line, "[default]")
		} else if key, value, isSetting := strings.Cut(line, "="); isSetting && inDefault {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
	return settings
}

// DiscoveryTags are the keys that a group needs, all of them, for the cluster's autoscaler to find it.
func (a Account) DiscoveryTags() []string {
	return []string{"k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/" + a.ClusterID, AutoscaledTag}
}
