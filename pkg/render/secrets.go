package render

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

// KnownHashes returns the config hashes of the pods whose secrets are all in Secrets.
// A pod that started before its credentials were changed or deleted has others.
func (p *Plan) KnownHashes() []string {
	if p.files == nil || p.needsCredentials() && p.credentialsProblem() != nil {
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

// secretText is a private key in PEM, or a URL with a password.
var secretText = regexp.MustCompile(`PRIVATE KEY-----|://[^\s/:@]*:[^\s/@]+@`)

// HoldsSecrets reports whether any of the files may hold a secret, even in a comment. One that is not text may be a PKCS #12 key.
func HoldsSecrets(files cluster.Data) bool {
	for key, content := range files {
		if key == cluster.CloudCAKey && !strings.Contains(content, "PRIVATE KEY") {
			continue
		}
		if !utf8.ValidString(content) || secretText.MatchString(content) || slices.ContainsFunc(secretsIn(key, content), isNotBlank) {
			return true
		}
	}
	return false
}

func isNotBlank(text string) bool { return strings.TrimSpace(text) != "" }
