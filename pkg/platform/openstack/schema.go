package openstack

import "time"

// schema has every key that the CCM reads. gcfg reads an underscore here as a hyphen.
type schema struct {
	Global struct {
		Auth_URL, Region, OS_Endpoint_Type, Username, User_ID, Password, Tenant_ID, Tenant_Name        string
		Domain_ID, Domain_Name, Tenant_Domain_ID, Tenant_Domain_Name, User_Domain_ID, User_Domain_Name string
		Application_Credential_ID, Application_Credential_Name, Application_Credential_Secret          string
		Trust_ID, Trustee_ID, Trustee_Password                                                         string
		CA_File, CAFileContents, Cert_File, Key_File, TLS_Insecure, Clouds_File, Cloud                 string

		Use_Clouds bool
	}
	LoadBalancer struct {
		networks
		LB_Version, LB_Provider, LB_Method, Flavor_ID, Availability_Zone, Node_Selector string
		Ingress_Hostname_Suffix, Container_Store, Default_TLS_Container_Ref             string

		Enabled, Create_Monitor, Manage_Security_Groups, Internal_LB, Cascade_Delete bool
		Enable_Ingress_Hostname, Provider_Requires_Serial_API_Calls                  bool

		Monitor_Delay, Monitor_Timeout                duration
		Monitor_Max_Retries, Monitor_Max_Retries_Down uint
		Max_Shared_LB                                 int
	}
	LoadBalancerClass map[string]*networks
	Networking        struct {
		IPv6_Support_Disabled                      bool
		Public_Network_Name, Internal_Network_Name []string
		Address_Sort_Order                         string
	}
	Route    struct{ Router_ID string }
	Metadata struct {
		Search_Order    string
		Request_Timeout duration
	}
}

type networks struct {
	Network_ID, Subnet_ID, Member_Subnet_ID                                        string
	Floating_Network_ID, Floating_Subnet_ID, Floating_Subnet, Floating_Subnet_Tags string
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}
