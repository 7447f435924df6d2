package render

import (
	"net/url"
)

const metadataURL = "http://169.254.169.254"

// checkProxy warns of what the CCM would send to the proxy although no proxy can reach it.
func (p *Plan) checkProxy() {
	choose := p.facts.ProxyConfig().ProxyFunc()
	check := func(reason, what, target string) {
		address, err := url.Parse(target)
		if err != nil {
			return
		}
		if through, _ := choose(address); through != nil {
			p.warn(reason, "Proxy cluster would catch the CCM's requests to %s: add %s to its noProxy", what, address.Hostname())
		}
	}
	check("ProxyCatchesAPIServer", "the API server", p.facts.Infrastructure.Status.APIServerInternalURL)
	if p.Platform.UsesMetadata {
		check("ProxyCatchesMetadata", "instance metadata", metadataURL)
	}
}
