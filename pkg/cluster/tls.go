package cluster

import (
	"context"
	"crypto/tls"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/crypto"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// TLS is what a server accepts, in the names of the flags --tls-min-version and --tls-cipher-suites.
type TLS struct {
	MinVersion string
	// CipherSuites is empty for TLS 1.3, whose suites cannot be chosen.
	CipherSuites []string
}

// NewTLS checks the names. An empty version means TLS 1.2.
func NewTLS(minVersion string, cipherSuites []string) (TLS, error) {
	version, err := crypto.TLSVersion(minVersion)
	if err != nil {
		return TLS{}, err
	}
	settings := TLS{MinVersion: crypto.TLSVersionToNameOrDie(version)}
	if version == tls.VersionTLS13 {
		return settings, nil
	}
	for _, name := range cipherSuites {
		if _, err := crypto.CipherSuite(name); err != nil {
			return TLS{}, err
		}
	}
	settings.CipherSuites = cipherSuites
	return settings, nil
}

// ServerConfig returns the settings in Go's form.
func (t TLS) ServerConfig() *tls.Config {
	config := &tls.Config{MinVersion: crypto.TLSVersionOrDie(t.MinVersion)}
	if len(t.CipherSuites) > 0 {
		config.CipherSuites = crypto.CipherSuitesOrDie(t.CipherSuites)
	}
	return config
}

// ReadTLS returns the release's settings, else APIServer's profile where its tlsAdherence asks for that, else Intermediate.
func ReadTLS(ctx context.Context, from Getter, release Release) (TLS, error) {
	if release.TLS != nil {
		return *release.TLS, nil
	}
	var apiServer configv1.APIServer
	if err := readSingleton(ctx, from, &apiServer); err != nil {
		return TLS{}, err
	}
	spec := configv1.TLSProfiles[configv1.TLSProfileIntermediateType]
	if profile := apiServer.Spec.TLSSecurityProfile; profile != nil && crypto.ShouldHonorClusterTLSProfile(apiServer.Spec.TLSAdherence) {
		if named, ok := configv1.TLSProfiles[profile.Type]; ok {
			spec = named
		} else if profile.Custom != nil {
			spec = &profile.Custom.TLSProfileSpec
		}
	}
	settings, err := NewTLS(string(spec.MinTLSVersion), crypto.OpenSSLToIANACipherSuites(spec.Ciphers))
	if err != nil {
		return TLS{}, fault.Invalid("InvalidTLSProfile", "APIServer cluster: correct spec.tlsSecurityProfile: %v", err)
	}
	return settings, nil
}
