package awssim

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// subnetBits is the length of every simulated subnet.
const subnetBits = 20

// Metadata returns the instance metadata service of an instance that has one interface, and no role or user data.
func Metadata(instance Instance) http.Handler {
	address, _ := netip.ParseAddr(instance.PrivateIP) // A test may give none.
	return MetadataOf(func() Machine {
		return Machine{Instance: instance, Interfaces: []Interface{{MAC: instance.MAC, Address: netip.PrefixFrom(address, subnetBits)}}}
	})
}

// MetadataOf returns the instance metadata service of a machine that changes. It requires a session token, as IMDSv2 does.
func MetadataOf(current func() Machine) http.Handler {
	const ttlHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	token := rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(ttlHeader, r.Header.Get(ttlHeader))
		_, _ = io.WriteString(w, token)
	})
	mux.HandleFunc("GET /{version}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		value, found := lookUp(current().metadata(), strings.TrimSuffix(r.PathValue("path"), "/"))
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

// lookUp returns a file, or the names in a folder.
func lookUp(files map[string]string, path string) (text string, found bool) {
	text, found = files[path]
	if found {
		return text, true
	}
	names := map[string]bool{}
	for file := range files {
		if rest, within := strings.CutPrefix(file, path+"/"); within {
			names[strings.SplitAfter(rest, "/")[0]] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), "\n"), len(names) > 0
}

func (m Machine) metadata() map[string]string {
	files := map[string]string{
		"meta-data/ami-id":                      m.ImageID,
		"meta-data/hostname":                    m.PrivateDNSName,
		"meta-data/instance-id":                 m.ID,
		"meta-data/instance-type":               m.Type,
		"meta-data/local-hostname":              m.PrivateDNSName,
		"meta-data/local-ipv4":                  m.PrivateIP,
		"meta-data/mac":                         m.MAC,
		"meta-data/placement/availability-zone": m.Zone,
		"meta-data/placement/region":            Region,
		"dynamic/instance-identity/document": fmt.Sprintf(
			`{"accountId":%q,"region":%q,"availabilityZone":%q,"instanceId":%q,"instanceType":%q,"imageId":%q,"privateIp":%q}`,
			accountID, Region, m.Zone, m.ID, m.Type, m.ImageID, m.PrivateIP),
	}
	for _, nic := range m.Interfaces {
		for name, value := range map[string]string{
			"device-number": fmt.Sprint(nic.Index), "interface-id": nic.ID, "mac": nic.MAC, "local-ipv4s": nic.Address.Addr().String(),
			"subnet-ipv4-cidr-block": nic.Address.Masked().String(), "subnet-id": m.SubnetID, "vpc-id": m.VPCID,
		} {
			files["meta-data/network/interfaces/macs/"+nic.MAC+"/"+name] = value
		}
	}
	if m.TagsInMetadata {
		for key, value := range m.Tags {
			files["meta-data/tags/instance/"+key] = value
		}
	}
	if len(m.UserData) > 0 {
		files["user-data"] = string(m.UserData)
	}
	if m.AccessKeyID != "" {
		files["meta-data/iam/security-credentials/role"] = fmt.Sprintf(
			`{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Token":"session","Expiration":%q}`,
			m.AccessKeyID, SecretAccessKey, time.Now().Add(6*time.Hour).UTC().Format(time.RFC3339))
	}
	return files
}
