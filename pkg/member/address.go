package member

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	routeTable = "2379"
	// firstRule comes before the main table's rule, and before those that network plugins add for egress.
	firstRule = 1000

	// networkdConfig sorts before the files of netplan, cloud-init and amazon-ec2-net-utils, and the first that matches wins.
	networkdConfig = "/etc/systemd/network/05-cluster-member.network"

	networkdUnit, networkManagerUnit = "systemd-networkd.service", "NetworkManager.service"
)

// routing sends what comes from the fixed address out of its own interface, since the VPC drops a packet that leaves by
// another. All other traffic keeps to the machine's first interface.
type routing struct {
	link, mac        string
	address, gateway netip.Addr
	subnet           netip.Prefix
}

func routingOf(assigned *stateful.Assignment) routing {
	return routing{mac: assigned.MAC, address: assigned.Address.Addr(), gateway: assigned.Gateway, subnet: assigned.Address.Masked()}
}

// rule is a routing rule for the fixed address, as ip and as systemd-networkd spell it.
type rule struct{ ip, networkd string }

// rules are in the order of their priorities.
func (r routing) rules() []rule {
	return []rule{
		// The main table would send the subnet out of the first interface.
		{fmt.Sprintf("to %s table %s", r.subnet, routeTable), fmt.Sprintf("To=%s\nTable=%s", r.subnet, routeTable)},
		// Replies to the machine's own pods, and to those behind a tunnel, need the main table's routes.
		{"table main suppress_prefixlength 0", "Table=main\nSuppressPrefixLength=0"},
		{"table " + routeTable, "Table=" + routeTable},
	}
}

// The address is a /32, so that it adds no route to the main table, and is not the one that a DHCP client may add and remove.
func (r routing) forNetworkd() string {
	text := fmt.Sprintf("[Match]\nMACAddress=%s\n\n[Network]\nAddress=%s/32\nLinkLocalAddressing=no\nIPv6AcceptRA=no\n\n"+
		"[Route]\nDestination=%s\nScope=link\nPreferredSource=%[2]s\nTable=%[4]s\n\n[Route]\nGateway=%s\nGatewayOnLink=yes\nTable=%[4]s\n",
		r.mac, r.address, r.subnet, routeTable, r.gateway)
	for i, rule := range r.rules() {
		text += fmt.Sprintf("\n[RoutingPolicyRule]\nPriority=%d\nFrom=%s/32\n%s\n", firstRule+i, r.address, rule.networkd)
	}
	return text
}

// reserveInterface comes before the interface is attached. The image's network manager would put a DHCP address on it, whose
// routes cut off the first interface, and empty our table whenever it drops that address. systemd-networkd is given the
// routing to keep, and NetworkManager is told to stay away.
func (m *Machine) reserveInterface(ctx context.Context, assigned *stateful.Assignment) error {
	if err := m.configure(ctx, networkdConfig, routingOf(assigned).forNetworkd(), networkdUnit, "networkctl", "reload"); err != nil {
		return err
	}
	// It sorts after the files of network plugins, which replace the whole list.
	return m.hideFromNetworkManager(ctx, "/etc/NetworkManager/conf.d/zz-cluster-member.conf", "mac:"+assigned.MAC)
}

func (m *Machine) hideFromNetworkManager(ctx context.Context, file, device string) error {
	return m.configure(ctx, file, "[keyfile]\nunmanaged-devices+="+device+"\n", networkManagerUnit, "systemctl", "reload", networkManagerUnit)
}

// configure writes a file of a network manager's config, and has it reload if it runs.
func (m *Machine) configure(ctx context.Context, file, content, unit string, reload ...string) error {
	// Write only a changed file, since a newer timestamp makes the network manager reconfigure the interface.
	if current, _ := os.ReadFile(m.path(file)); string(current) != content {
		if err := m.write(file, content); err != nil {
			return err
		}
	}
	// systemd-networkd reads it as a user of its own.
	if err := os.Chmod(m.path(file), 0o644); err != nil || !m.runs(ctx, unit) {
		return err
	}
	_, err := m.Run(ctx, reload[0], reload[1:]...)
	return err
}

// configureAddress returns once the routing is in place.
func (m *Machine) configureAddress(ctx context.Context, assigned *stateful.Assignment) error {
	return m.await(ctx, func() (err error) {
		r := routingOf(assigned)
		if r.link, err = linkWith(assigned.MAC); err != nil {
			return err
		}
		if m.runs(ctx, networkdUnit) {
			return m.routeWithNetworkd(ctx, r)
		}
		if m.runs(ctx, networkManagerUnit) {
			if err := m.takeFromNetworkManager(ctx, r.link); err != nil {
				return err
			}
		}
		return m.routeWithIP(ctx, r)
	})
}

func (m *Machine) runs(ctx context.Context, unit string) bool {
	_, err := m.Run(ctx, "systemctl", "is-active", "--quiet", unit)
	return err == nil
}

// takeFromNetworkManager is for an interface that it has configured all the same: one that was attached before it was
// reserved, or whose driver tells no permanent MAC address. A name holds for one boot only.
func (m *Machine) takeFromNetworkManager(ctx context.Context, link string) error {
	if err := m.hideFromNetworkManager(ctx, "/run/NetworkManager/conf.d/cluster-member.conf", "interface-name:"+link); err != nil {
		return err
	}
	_, err := m.Run(ctx, "nmcli", "device", "set", link, "managed", "no")
	return err
}

// routeWithNetworkd leaves an interface alone that is as it should be.
func (m *Machine) routeWithNetworkd(ctx context.Context, r routing) error {
	missing, err := m.missingRules(ctx, r)
	// Ignore the error, which ip gives for an empty table.
	routes, _ := m.Run(ctx, "ip", "-4", "route", "show", "table", routeTable, "dev", r.link)
	if err != nil || len(missing) == 0 && strings.Contains(routes, r.subnet.String()) && strings.Contains(routes, "default") {
		return err
	}
	if _, err := m.Run(ctx, "networkctl", "reconfigure", r.link); err != nil {
		return err
	}
	return fmt.Errorf("systemd-networkd is applying %s to %s", networkdConfig, r.link)
}

func (m *Machine) routeWithIP(ctx context.Context, r routing) error {
	missing, err := m.missingRules(ctx, r)
	if err != nil {
		return err
	}
	for _, command := range append([][]string{
		{"link", "set", "dev", r.link, "up"},
		{"address", "replace", r.address.String() + "/32", "dev", r.link},
		{"route", "replace", r.subnet.String(), "dev", r.link, "src", r.address.String(), "table", routeTable},
		{"route", "replace", "default", "via", r.gateway.String(), "dev", r.link, "table", routeTable},
	}, missing...) {
		if _, err := m.Run(ctx, "ip", command...); err != nil {
			return err
		}
	}
	return nil
}

// missingRules returns, for each, the arguments of ip that add it.
func (m *Machine) missingRules(ctx context.Context, r routing) (commands [][]string, _ error) {
	present, err := m.Run(ctx, "ip", "-4", "rule", "show")
	for i, rule := range r.rules() {
		if priority := strconv.Itoa(firstRule + i); !strings.Contains("\n"+present, "\n"+priority+":\tfrom "+r.address.String()+" ") {
			commands = append(commands, append([]string{"rule", "add", "priority", priority, "from", r.address.String()}, strings.Fields(rule.ip)...))
		}
	}
	return commands, err
}

func linkWith(mac string) (string, error) {
	links, err := net.Interfaces()
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(links, func(link net.Interface) bool { return mac != "" && strings.EqualFold(link.HardwareAddr.String(), mac) }); i >= 0 {
		return links[i].Name, nil
	}
	return "", fmt.Errorf("the network interface with MAC address %s has not appeared", mac)
}
