package awssim

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Metadata returns the instance metadata service of one instance. It requires a session token, as IMDSv2 does.
func Metadata(instance Instance) http.Handler {
	const ttlHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	token := rand.Text()
	nic := "meta-data/network/interfaces/macs/" + instance.MAC
	paths := map[string]string{
		"meta-data/ami-id":                      instance.ImageID,
		"meta-data/hostname":                    instance.PrivateDNSName,
		"meta-data/instance-id":                 instance.ID,
		"meta-data/instance-type":               instance.Type,
		"meta-data/local-hostname":              instance.PrivateDNSName,
		"meta-data/local-ipv4":                  instance.PrivateIP,
		"meta-data/mac":                         instance.MAC,
		"meta-data/network/interfaces/macs":     instance.MAC + "/",
		"meta-data/placement/availability-zone": instance.Zone,
		"meta-data/placement/region":            Region,
		nic + "/device-number":                  "0",
		nic + "/local-ipv4s":                    instance.PrivateIP,
		nic + "/subnet-id":                      instance.SubnetID,
		nic + "/vpc-id":                         instance.VPCID,
		"dynamic/instance-identity/document": fmt.Sprintf(
			`{"accountId":%q,"region":%q,"availabilityZone":%q,"instanceId":%q,"instanceType":%q,"imageId":%q,"privateIp":%q}`,
			accountID, Region, instance.Zone, instance.ID, instance.Type, instance.ImageID, instance.PrivateIP),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(ttlHeader, r.Header.Get(ttlHeader))
		_, _ = io.WriteString(w, token)
	})
	mux.HandleFunc("GET /latest/{path...}", func(w http.ResponseWriter, r *http.Request) {
		value, found := paths[strings.TrimSuffix(r.PathValue("path"), "/")]
		switch {
		case r.Header.Get("X-Aws-Ec2-Metadata-Token") != token:
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, value)
		}
	})
	return mux
}
