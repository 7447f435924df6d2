package render

import "net/url"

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
