package member

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	routeTable = "2379"
	// firstRule comes before the main table's rule, and before those that network plugins add for egress.
	firstRule = 1000
)

// configureAddress sends what comes from the fixed address out of its own interface, since the VPC drops a packet
// that leaves by another. All other traffic keeps to the machine's first interface.
func (m *Machine) configureAddress(ctx context.Context, seat *stateful.Seat) error {
	var link string
	err := m.await(ctx, func() (err error) {
		link, err = linkWith(seat.MAC)
		return err
	})
	if err != nil {
		return err
	}
	address, subnet := seat.Address.Addr().String(), seat.Address.Masked().String()
	commands := [][]string{
		{"link", "set", "dev", link, "up"},
		{"address", "replace", seat.Address.String(), "dev", link, "noprefixroute"},
		{"route", "replace", subnet, "dev", link, "src", address, "table", routeTable},
		{"route", "replace", "default", "via", seat.Gateway.String(), "dev", link, "table", routeTable},
	}
	rules, err := m.Run(ctx, "ip", "-4", "rule", "show")
	if err != nil {
		return err
	}
	for i, rule := range [][]string{
		// The main table would send the subnet out of the first interface.
		{"to", subnet, "table", routeTable},
		// Replies to the machine's own pods, and to those behind a tunnel, need the main table's routes.
		{"table", "main", "suppress_prefixlength", "0"},
		{"table", routeTable},
	} {
		if priority := strconv.Itoa(firstRule + i); !strings.Contains("\n"+rules, "\n"+priority+":\tfrom "+address+" ") {
			commands = append(commands, append([]string{"rule", "add", "priority", priority, "from", address}, rule...))
		}
	}
	for _, command := range commands {
		if _, err := m.Run(ctx, "ip", command...); err != nil {
			return err
		}
	}
	return nil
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
