package render

import (
	"net/url"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

func (p *Plan) needsCredentials() bool {
	return p.Platform.Credentials.Secret != "" && !p.config.HasCredentials
}

func (p *Plan) checkCredentials() {
	for key, content := range p.facts.Credentials.Data {
		p.Secrets = append(p.Secrets, secretsIn(key, content)...)
	}
	for _, proxy := range []string{p.facts.Proxy.Status.HTTPProxy, p.facts.Proxy.Status.HTTPSProxy} {
		if address, err := url.Parse(proxy); err == nil {
			password, _ := address.User.Password()
			p.Secrets = append(p.Secrets, password, address.User.String())
		}
	}
	if !p.needsCredentials() {
		return
	}
	if problem := p.Platform.Credentials.Problem(p.facts.Credentials); problem != nil {
		p.fail(problem)
	}
}

// KnownHashes returns the config hashes of the pods whose secrets are all in Secrets.
// A pod that started before its credentials were changed or deleted has others.
func (p *Plan) KnownHashes() []string {
	if p.files == nil || p.needsCredentials() && p.Platform.Credentials.Problem(p.facts.Credentials) != nil {
		return nil
	}
	hashes := []string{p.configHash()}
	// The deployed pods' config is the last good one, whose secrets are known too.
	_, credentials, _ := strings.Cut(hashes[0], ".")
	if _, deployed, _ := strings.Cut(p.facts.LastConfigHash, "."); deployed == credentials {
		hashes = append(hashes, p.facts.LastConfigHash)
	}
	for _, bundle := range p.Bundles {
		for _, object := range bundle.Objects {
			if deployment, ok := object.(*appsv1.Deployment); ok {
				hashes = append(hashes, deployment.Spec.Template.Annotations[cluster.ConfigHashAnnotation])
			}
		}
	}
	return hashes
}

const secretName = `(?i)(?:password|secret|token|key)"?[ \t]*[:=][ \t]*`

// secretFields match in YAML, JSON and INI alike, even where the file does not parse.
var secretFields = []*regexp.Regexp{
	regexp.MustCompile(secretName + `("(?:[^"\\]|\\.)*"|[^\s{\[].*)`),
	// In YAML's flow style a value ends before its line does.
	regexp.MustCompile(`[{,][ \t]*[\w-]*` + secretName + `('[^']*'|[^\s"'{\[][^,}\]\n]*)`),
}

// secretsIn returns the secrets in one key of a Secret, which is a value or a whole file.
func secretsIn(key, content string) []string {
	if cloud.IsSecretKey(key) {
		return []string{content}
	}
	var secrets []string
	for _, field := range secretFields {
		for _, match := range field.FindAllStringSubmatch(content, -1) {
			uncommented, _, _ := strings.Cut(match[1], " #")
			secrets = append(secrets, strings.Trim(match[1], "\"' \r"), strings.Trim(uncommented, "\"' \r"))
		}
	}
	return secrets
}
