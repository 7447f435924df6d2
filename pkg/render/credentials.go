package render

import (
	"net/url"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

func (p *Plan) needsCredentials() bool {
	return p.Platform.Credentials.Secret != "" && !p.config.HasCredentials
}

func (p *Plan) checkCredentials() {
	for key, content := range p.facts.Credentials.Data {
		// More than a Secret holds is refused, and not worth searching.
		if len(content) <= maxConfigSize {
			p.Secrets = append(p.Secrets, secretsIn(key, content)...)
		}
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
	if problem := p.credentialsProblem(); problem != nil {
		p.fail(problem)
	}
}

// credentialsProblem returns why the CCM could not log in with the Secret and the config, or nil.
func (p *Plan) credentialsProblem() *fault.Fault {
	problem := p.Platform.Credentials.Problem(p.facts.Credentials)
	if problem == nil && p.config.CredentialsError != nil {
		return fault.Invalid("InvalidCredentials", "%s: %v", p.facts.Credentials.Name, p.config.CredentialsError)
	}
	return problem
}
