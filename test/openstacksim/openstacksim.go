// Package openstacksim is as much of Keystone, Nova and Neutron as the OpenStack CCM needs to initialise a Node.
// Octavia is in the catalogue, but makes no load balancer.
package openstacksim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

// The one account, and where it is. The password has the characters that configs get wrong.
const (
	User     = "ccm"
	Password = `FAKE-pa$$ #w;o"r\d`
	Project  = "cluster"
	Region   = "regionOne"
	Zone     = "nova-1"
)

// Server is a simulated machine.
type Server struct{ ID, Name, Address string }

// Sim is the cloud. Serve it over TLS; Keystone is at /v3.
type Sim struct {
	*http.ServeMux
	token   string
	mutex   sync.Mutex
	servers []Server
}

// New returns a cloud with no servers.
func New() *Sim {
	s := &Sim{ServeMux: http.NewServeMux(), token: rand.Text()}
	s.HandleFunc("POST /v3/auth/tokens", s.logIn)
	s.HandleFunc("GET /network/{$}", versions)
	s.HandleFunc("GET /load-balancer/{$}", versions)
	s.withToken("GET /compute/v2.1/servers/detail", s.listServers)
	s.withToken("GET /compute/v2.1/servers/{id}", s.getServer)
	s.withToken("GET /compute/v2.1/flavors/large", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"flavor": {"id": "large", "name": "m1.large"}}`)
	})
	s.withToken("GET /network/v2.0/ports", s.listPorts)
	return s
}

func versions(w http.ResponseWriter, r *http.Request) {
	const format = `{"versions": [{"id": "v2.0", "status": "CURRENT", "links": [{"rel": "self", "href": "https://%s%sv2.0/"}]}]}`
	reply(w, http.StatusOK, format, r.Host, r.URL.Path)
}

// AddServer creates a running server. Its address is this machine's, because the API server calls its kubelet there.
func (s *Sim) AddServer(name string) Server {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	number := len(s.servers) + 1
	s.servers = append(s.servers, Server{fmt.Sprintf("00000000-0000-4000-8000-%012d", number), name, "127.0.0.1"})
	return s.servers[number-1]
}

func (s *Sim) withToken(pattern string, handler http.HandlerFunc) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Auth-Token") != s.token {
			unauthorized(w)
			return
		}
		handler(w, r)
	})
}

func (s *Sim) logIn(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Auth struct {
			Identity struct {
				Password struct {
					User struct{ Name, Password string }
				}
				Application struct{ ID string } `json:"application_credential"`
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if id := request.Auth.Identity.Application.ID; id != "" {
		reply(w, http.StatusNotFound, `{"error":{"code":404,"message":"Could not find Application Credential: %s.","title":"Not Found"}}`, id)
		return
	}
	if user := request.Auth.Identity.Password.User; err != nil || user.Name != User || user.Password != Password {
		unauthorized(w)
		return
	}
	service := func(kind, path string) string {
		return fmt.Sprintf(`{"type": %q, "endpoints": [{"interface": "public", "region": %q, "url": "https://%s%s"}]}`, kind, Region, r.Host, path)
	}
	w.Header().Set("X-Subject-Token", s.token)
	reply(w, http.StatusCreated, `{"token": {"expires_at": %q, "catalog": [%s, %s, %s]}}`,
		time.Now().Add(24*time.Hour).UTC().Format(time.RFC3339),
		service("compute", "/compute/v2.1"), service("network", "/network"), service("load-balancer", "/load-balancer"))
}

// describe joins the JSON of the servers that match.
func (s *Sim) describe(matches func(Server) bool, format func(Server) string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var items []string
	for _, server := range s.servers {
		if matches(server) {
			items = append(items, format(server))
		}
	}
	return strings.Join(items, ", ")
}

func serverJSON(s Server) string {
	return fmt.Sprintf(`{"id": %q, "name": %q, "status": "ACTIVE", "flavor": {"id": "large"}, "OS-EXT-AZ:availability_zone": %q,
		"addresses": {"machines": [{"addr": %q, "version": 4, "OS-EXT-IPS:type": "fixed"}]}}`, s.ID, s.Name, Zone, s.Address)
}

func (s *Sim) listServers(w http.ResponseWriter, r *http.Request) {
	name, err := regexp.Compile(r.FormValue("name"))
	if err != nil {
		reply(w, http.StatusBadRequest, `{"badRequest": {"code": 400}}`)
		return
	}
	reply(w, http.StatusOK, `{"servers": [%s]}`, s.describe(func(s Server) bool { return name.MatchString(s.Name) }, serverJSON))
}

func (s *Sim) getServer(w http.ResponseWriter, r *http.Request) {
	if server := s.describe(func(s Server) bool { return s.ID == r.PathValue("id") }, serverJSON); server != "" {
		reply(w, http.StatusOK, `{"server": %s}`, server)
		return
	}
	reply(w, http.StatusNotFound, `{"itemNotFound": {"code": 404}}`)
}

func (s *Sim) listPorts(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, `{"ports": [%s]}`, s.describe(func(s Server) bool { return s.ID == r.FormValue("device_id") }, func(s Server) string {
		return fmt.Sprintf(`{"id": "port-%s", "device_id": %[1]q, "status": "ACTIVE", "fixed_ips": [{"ip_address": %q}]}`, s.ID, s.Address)
	}))
}

func unauthorized(w http.ResponseWriter) {
	reply(w, http.StatusUnauthorized, `{"error": {"code": 401, "title": "Unauthorized"}}`)
}

func reply(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}
