//go:build e2e

package members

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

// otherSubnet is an address in the VPC that a member reaches only through its gateway.
const otherSubnet = "10.0.48.9"

func (m *machine) plugInAsNVMe(name string) {
	m.Run(m.cloud.T, "sh", "-ec", `mount -t tmpfs tmpfs /sys/block; mkdir -p /sys/block/$1/device; echo "$2  " >/sys/block/$1/device/serial`,
		"sh", name, strings.Replace(m.volumeID, "-", "", 1))
	m.plugIn("/dev/" + name)
}

func (m *machine) attach(succeeds bool, text string, flags ...string) string {
	m.cloud.Helper()
	output, err := m.member(m.cloud.Context(), append([]string{"member", "attach", "--timeout=2m"}, flags...)...)
	if (err == nil) != succeeds || !strings.Contains(output, text) {
		m.cloud.Fatalf("want %q, got %v:\n%s", text, err, output)
	}
	return output
}

// answers tells whether a reply from the fixed address gets through: a refused connection is one.
func (m *machine) answers() bool {
	dialer := net.Dialer{Timeout: 2 * time.Second, LocalAddr: &net.TCPAddr{IP: net.ParseIP(otherSubnet)}}
	_, err := dialer.Dial("tcp", m.address+":9")
	return err != nil && strings.Contains(err.Error(), "refused")
}

func TestANewMachineTakesOverTheDataAndTheAddress(t *testing.T) {
	c := newCloud(t)
	c.run("ip", "address", "add", otherSubnet+"/32", "dev", "lo")
	c.provision(c.StatefulNodeGroup("etcd", v1alpha1.RoleEtcd, "a"))
	first := c.boot("etcd", "a")
	first.attach(false, "gave up waiting", "--timeout=3s")
	first.plugInAsNVMe("nvme1n1")
	first.attach(true, "formatting blank volume")
	first.Run(t, "sh", "-c", "echo precious >/var/lib/etcd/data && sync /var/lib/etcd/data /var/lib/etcd")

	state := func() string {
		return first.Run(t, "sh", "-c", "ip rule; ip -4 route show table all; grep etcd /proc/mounts")
	}
	before := state()
	if first.attach(true, "has volume "+first.volumeID); state() != before {
		t.Errorf("a second run changed\n%s\nto\n%s", before, state())
	}
	first.Run(t, "sh", "-c", "ip link add cni0 up type bridge && ip route add 198.18.0.0/24 dev cni0")
	for route, link := range map[string]string{
		"10.0.0.5 from " + first.address:   "eth1",
		"10.0.16.5 from " + first.address:  "eth1",
		"198.18.0.5 from " + first.address: "cni0",
		"10.0.16.5":                        "eth0",
	} {
		if got := first.Run(t, strings.Fields("ip route get "+route)...); !strings.Contains(got, "dev "+link) {
			t.Errorf("%s should leave by %s: %s", route, link, got)
		}
	}
	if !first.answers() {
		t.Error("the fixed address does not answer")
	}
	if first.Run(t, "ip", "rule", "delete", "priority", "1002"); first.answers() {
		t.Error("the lab lets through what a VPC would drop")
	}
	if first.attach(true, ""); !first.answers() {
		t.Error("the routing was not repaired")
	}

	first.crash()
	second := c.boot("etcd", "a")
	second.plugInAsNVMe("nvme3n1")
	if output := second.attach(true, "has volume "+first.volumeID); strings.Contains(output, "formatting") {
		t.Error(output)
	}
	if got := second.Run(t, "cat", "/var/lib/etcd/data"); got != "precious\n" || second.address != first.address || !second.answers() {
		t.Errorf("the second machine has %q at %s", got, second.address)
	}

	second.Run(t, "sh", "-c", "umount /var/lib/etcd && wipefs --all /dev/nvme3n1")
	second.attach(false, "is not formatted")
}
