package awssim

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
)

// refuseWhatIsInUse gives a network interface to one instance and an address to one interface, and keeps an attached
// volume from being deleted. It first frees the interfaces of terminated instances, which moto leaves attached.
func (s *Sim) refuseWhatIsInUse(call Call) (Reply, bool) {
	refuse := func(code, what string) (Reply, bool) {
		return call.Error(http.StatusBadRequest, code, what+" is in use"), true
	}
	switch call.Action {
	case "DescribeNetworkInterfaces":
		s.heldInterfaces(call)
	case "AttachNetworkInterface", "DeleteNetworkInterface":
		if id := call.Params.Get("NetworkInterfaceId"); s.heldInterfaces(call)[id] {
			return refuse("InvalidNetworkInterface.InUse", id)
		}
	case "CreateNetworkInterface":
		address := call.Params.Get("PrivateIpAddress")
		if address != "" && s.ask(call, "DescribeNetworkInterfaces", "Filter.1.Name", "private-ip-address", "Filter.1.Value.1", address,
			"Filter.2.Name", "subnet-id", "Filter.2.Value.1", call.Params.Get("SubnetId")).text("networkInterfaceId") != "" {
			return refuse("InvalidIPAddress.InUse", address)
		}
	case "DeleteVolume":
		if id := call.Params.Get("VolumeId"); len(s.ask(call, "DescribeVolumes", "VolumeId.1", id).find("attachmentSet").Children) > 0 {
			return refuse("VolumeInUse", id)
		}
	}
	return Reply{}, false
}

// assignAddress counts up from the middle of the subnet, out of the instances' way. moto would draw an address at
// random, even one that is in use.
func (s *Sim) assignAddress(call Call) {
	id := call.Params.Get("SubnetId")
	if _, begun := s.lastAddress[id]; !begun {
		subnet, err := netip.ParsePrefix(s.ask(call, "DescribeSubnets", "SubnetId.1", id).text("cidrBlock"))
		if err != nil {
			return // moto refuses the unknown subnet.
		}
		middle := binary.BigEndian.Uint32(subnet.Addr().AsSlice()) + 1<<(31-subnet.Bits())
		s.lastAddress[id], _ = netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, middle))
	}
	s.lastAddress[id] = s.lastAddress[id].Next()
	call.Params.Set("PrivateIpAddress", s.lastAddress[id].String())
}

// heldInterfaces returns the members' interfaces that a live instance has.
func (s *Sim) heldInterfaces(call Call) map[string]bool {
	interfaces := s.ask(call, "DescribeNetworkInterfaces", "Filter.1.Name", "tag-key", "Filter.1.Value.1", "clustercloud.io/member-of")
	holders, question := map[string]*element{}, []string{"Filter.1.Name", "instance-state-name", "Filter.1.Value.1", "terminated"}
	for _, nic := range interfaces.find("networkInterfaceSet").Children {
		if id := nic.find("attachment").text("instanceId"); id != "" {
			holders[id] = nic
			question = append(question, fmt.Sprint("InstanceId.", len(holders)), id)
		}
	}
	if len(holders) == 0 {
		return nil
	}
	for _, reservation := range s.ask(call, "DescribeInstances", question...).find("reservationSet").Children {
		for _, instance := range reservation.find("instancesSet").Children {
			if nic := holders[instance.text("instanceId")]; nic != nil {
				s.ask(call, "DetachNetworkInterface", "AttachmentId", nic.text("attachmentId"))
				delete(holders, instance.text("instanceId"))
			}
		}
	}
	held := map[string]bool{}
	for _, nic := range holders {
		held[nic.text("networkInterfaceId")] = true
	}
	return held
}

// correctMACs replaces moto's, which are not MAC addresses.
func correctMACs(interfaces *element) {
	for _, nic := range interfaces.Children {
		sum := sha256.Sum256([]byte(nic.text("networkInterfaceId")))
		nic.child("macAddress").Text = net.HardwareAddr(append([]byte{2}, sum[:5]...)).String()
	}
}
