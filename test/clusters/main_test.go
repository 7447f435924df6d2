// Package clusters tests the `cluster` commands against the simulator, which holds them to the manual's IAM policies.
package clusters

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/lifecycle"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/clouds"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

var (
	sim     *awssim.Sim
	network *awssim.Network
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	sim = must.Get(awssim.Start(ctx, must.Get(process.Tool("moto_server"))))
	defer sim.Stop()
	network = must.Get(sim.CreateNetwork(ctx, "other"))
	must.Do(sim.MakePrivate(ctx, network))
	tag(network.SubnetIDs[0], "kubernetes.io/cluster/neighbour", "shared")
	os.Unsetenv("AWS_PROFILE")
	for _, variable := range sim.Env() {
		name, value, _ := strings.Cut(variable, "=")
		os.Setenv(name, value)
	}
	m.Run()
}

// site is one cluster's file, in an account that the test must leave as it found it.
type site struct {
	*testing.T
	name, path string
	before     []string
	how        lifecycle.CreateOptions
	timeout    time.Duration
	dial       func(ctx context.Context, network, address string) (net.Conn, error)
}

const unreleased = "  operator: {image: registry.example.com/operator:v1, preinstalled: true}\n"

// newSite takes more lines of the spec, which other objects may follow.
func newSite(t *testing.T, name, more string) *site {
	s := &site{T: t, name: name, path: filepath.Join(t.TempDir(), name+".yaml"), before: sim.Inventory(), timeout: time.Minute}
	s.write(more)
	sim.Grant(awssim.AccessKeyID, awssim.ClusterPolicies(name)...)
	t.Cleanup(func() {
		if err := sim.TakeDenials(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *site) write(more string) {
	must.Do(os.WriteFile(s.path, fmt.Appendf(nil, `apiVersion: clustercloud.io/v1alpha1
kind: Cluster
metadata: {name: %s}
spec:
  kubernetesVersion: v1.34.3
  aws:
    region: us-east-1
    subnetIDs: [%s]
    imageID: %s
%s`, s.name, strings.Join(network.SubnetIDs, ", "), network.ImageID, more), 0o600))
}

func (s *site) edit(old, replacement string) {
	must.Do(os.WriteFile(s.path, bytes.Replace(must.Get(os.ReadFile(s.path)), []byte(old), []byte(replacement), 1), 0o600))
}

// options are for a new process, which remembers nothing.
func (s *site) options(output *bytes.Buffer) lifecycle.Options {
	return lifecycle.Options{
		Path: s.path, Connect: clouds.New(clouds.Options{}), Out: output, Warnings: output, Pause: 10 * time.Millisecond, Timeout: s.timeout,
		Dial: s.dial,
	}
}

func (s *site) create(ctx context.Context) (string, error) {
	var output bytes.Buffer
	err := lifecycle.Create(ctx, s.options(&output), s.how)
	return output.String(), err
}

func (s *site) delete(ctx context.Context, data bool) (string, error) {
	var output bytes.Buffer
	err := lifecycle.Delete(ctx, s.options(&output), lifecycle.DeleteOptions{Data: data, Confirm: func(string) error { return nil }})
	return output.String(), err
}

func (s *site) succeeds(output string, err error) string {
	s.Helper()
	if err != nil {
		s.Fatalf("%v, after:\n%s", err, output)
	}
	return output
}

func (s *site) expect(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// changesNothing runs a command that must make no call that could change anything.
func (s *site) changesNothing(command func(context.Context) (string, error)) (string, error) {
	s.Helper()
	before := len(sim.Calls())
	output, err := command(s.Context())
	for _, call := range sim.Calls()[before:] {
		if call.Mutating() {
			s.Errorf("it called %s, and said:\n%s", call, output)
		}
	}
	return output, err
}

// made returns what the account has now and had not before, and fails if it has lost anything.
func (s *site) made() []string {
	s.Helper()
	now := sim.Inventory()
	for _, line := range s.before {
		if !slices.Contains(now, line) {
			s.Errorf("the account has lost: %s", line)
		}
	}
	return slices.DeleteFunc(now, func(line string) bool { return slices.Contains(s.before, line) })
}

// census counts what was made by its kind, but for the tags.
func (s *site) census() map[string]int {
	counts := map[string]int{}
	for _, line := range s.made() {
		if kind, _, _ := strings.Cut(line, " "); kind != "tag" {
			counts[kind]++
		}
	}
	return counts
}

func (s *site) destroy() {
	s.Helper()
	s.succeeds(s.delete(s.Context(), true))
	if left := s.made(); len(left) > 0 {
		s.Errorf("the account is left with:\n%s", strings.Join(left, "\n"))
	}
}

func (s *site) instances(group string) []awssim.Instance {
	all := must.Get(sim.Instances(s.Context(), "kubernetes.io/cluster/"+s.name, "owned"))
	return slices.DeleteFunc(all, func(i awssim.Instance) bool { return i.Group != group })
}
