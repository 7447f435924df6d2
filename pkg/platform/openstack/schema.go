package openstack

import "time"

// schema has every key that the CCM reads as other than text, since a bad value there kills it,
// and the text keys that matter to logging in and to load balancers.
type schema struct {
	Global struct {
		AuthURL                     string `gcfg:"auth-url"`
		Username                    string
		UserID                      string `gcfg:"user-id"`
		Password                    string
		TrusteePassword             string `gcfg:"trustee-password"`
		ApplicationCredentialID     string `gcfg:"application-credential-id"`
		ApplicationCredentialSecret string `gcfg:"application-credential-secret"`
		TenantID                    string `gcfg:"tenant-id"`
		TenantName                  string `gcfg:"tenant-name"`
		DomainID                    string `gcfg:"domain-id"`
		DomainName                  string `gcfg:"domain-name"`
		Region                      string
		CAFile                      string `gcfg:"ca-file"`
		TLSInsecure                 string `gcfg:"tls-insecure"`
		CloudsFile                  string `gcfg:"clouds-file"`
		Cloud                       string
		UseClouds                   bool `gcfg:"use-clouds"`
	}
	LoadBalancer struct {
		SubnetID                       string `gcfg:"subnet-id"`
		FloatingNetworkID              string `gcfg:"floating-network-id"`
		LBProvider                     string `gcfg:"lb-provider"`
		LBMethod                       string `gcfg:"lb-method"`
		Enabled                        bool
		CreateMonitor                  bool     `gcfg:"create-monitor"`
		ManageSecurityGroups           bool     `gcfg:"manage-security-groups"`
		InternalLB                     bool     `gcfg:"internal-lb"`
		CascadeDelete                  bool     `gcfg:"cascade-delete"`
		EnableIngressHostname          bool     `gcfg:"enable-ingress-hostname"`
		ProviderRequiresSerialAPICalls bool     `gcfg:"provider-requires-serial-api-calls"`
		MonitorDelay                   duration `gcfg:"monitor-delay"`
		MonitorTimeout                 duration `gcfg:"monitor-timeout"`
		MonitorMaxRetries              uint     `gcfg:"monitor-max-retries"`
		MonitorMaxRetriesDown          uint     `gcfg:"monitor-max-retries-down"`
		MaxSharedLB                    int      `gcfg:"max-shared-lb"`
	}
	Networking struct {
		IPv6SupportDisabled bool `gcfg:"ipv6-support-disabled"`
	}
	Metadata struct {
		SearchOrder    string   `gcfg:"search-order"`
		RequestTimeout duration `gcfg:"request-timeout"`
	}
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}
