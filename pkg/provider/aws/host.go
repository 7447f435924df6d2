package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// dataDevice is the last name that AWS recommends for EBS, and so the least likely to be one of the image's.
const dataDevice = "/dev/sdp"

// Host is EC2 as a member's own instance sees it. It implements stateful.Host.
type Host struct {
	hostOperations
	instanceID string
}

// hostOperations are all that an instance's role must allow. It cannot detach anything.
type hostOperations struct {
	memberReads
	AttachNetworkInterface operation[ec2.AttachNetworkInterfaceInput, ec2.AttachNetworkInterfaceOutput, ec2.Options]
	AttachVolume           operation[ec2.AttachVolumeInput, ec2.AttachVolumeOutput, ec2.Options]
	DeleteTags             operation[ec2.DeleteTagsInput, ec2.DeleteTagsOutput, ec2.Options]
	DescribeInstances      operation[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput, ec2.Options]
	DescribeSubnets        operation[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput, ec2.Options]
	GetParameter           operation[ssm.GetParameterInput, ssm.GetParameterOutput, ssm.Options]
}

// NewHost learns from instance metadata where it runs. Endpoints and credentials are the SDK's usual ones.
func NewHost(ctx context.Context) (*Host, error) {
	session, err := Config{}.session(ctx, Options{})
	if err != nil {
		return nil, err
	}
	// The session's middleware is for the APIs, and its proxy cannot reach metadata for us.
	direct := session.Copy()
	direct.APIOptions = nil
	direct.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) { transport.Proxy = nil })
	identity, err := imds.NewFromConfig(direct).GetInstanceIdentityDocument(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("this command runs on a member's EC2 instance, and instance metadata does not answer: %w", err)
	}
	session.Region = identity.Region
	return HostOf(session, identity.InstanceID), nil
}

// HostOf acts for the given instance.
func HostOf(session aws.Config, instanceID string) *Host {
	compute, parameters := ec2.NewFromConfig(session), ssm.NewFromConfig(session)
	return &Host{instanceID: instanceID, hostOperations: hostOperations{
		memberReads:            memberReads{compute.DescribeNetworkInterfaces, compute.DescribeVolumes},
		AttachNetworkInterface: compute.AttachNetworkInterface,
		AttachVolume:           compute.AttachVolume,
		DeleteTags:             compute.DeleteTags,
		DescribeInstances:      compute.DescribeInstances,
		DescribeSubnets:        compute.DescribeSubnets,
		GetParameter:           parameters.GetParameter,
	}}
}

// Find implements stateful.Host.
func (h *Host) Find(ctx context.Context) (*stateful.Assignment, error) {
	self, err := h.describeSelf(ctx)
	if err != nil {
		return nil, err
	}
	assigned, _, err := h.find(ctx, self)
	return assigned, err
}

// Claim implements stateful.Host. The interface is the lock: EC2 gives it to one instance, and only that one
// goes on to the volume, so two that race never end up with one each.
func (h *Host) Claim(ctx context.Context) (*stateful.Assignment, error) {
	self, err := h.describeSelf(ctx)
	if err != nil {
		return nil, err
	}
	assigned, own, err := h.find(ctx, self)
	if err != nil {
		return nil, err
	}
	volume := own.volume()
	if err := h.attach(ctx, self, own.nic(), volume); err != nil {
		return nil, err
	}
	has := tagsOf(volume.Tags)
	assigned.VolumeID = *volume.VolumeId
	assigned.XenDevice = strings.Replace(aws.ToString(volume.Attachments[0].Device), "/dev/sd", "/dev/xvd", 1)
	// A snapshot's tags may have been copied along with it.
	fresh := aws.ToString(volume.SnapshotId) == ""
	assigned.Blank, assigned.Founder = fresh && has.has(blankTag), fresh && has.has(founderTag)
	assigned.Drill = has.has(drillTag)
	if fresh && has.has(restoringTag) {
		assigned.RestoreID = has[restoreTag]
	}
	assigned.Serial = strings.Replace(assigned.VolumeID, "-", "", 1)
	return assigned, nil
}

func (h *Host) find(ctx context.Context, self *ec2types.Instance) (*stateful.Assignment, *member, error) {
	owner := tagsOf(self.Tags)[ownerTag]
	parts := strings.Split(owner, "/")
	if owner == "" {
		return nil, nil, fault.New("NotAMember", "instance %s has no tag %s: only a StatefulNodeGroup's machines are members",
			h.instanceID, ownerTag)
	} else if len(parts) != 4 || parts[1] != statefulKind {
		return nil, nil, fault.Invalid("NotAMember", "instance %s belongs to %s, which is no member of a StatefulNodeGroup", h.instanceID, owner)
	}
	assigned := &stateful.Assignment{
		Cluster: parts[0], Group: parts[2], Name: stateful.EtcdName(parts[2], parts[3]), NodeName: aws.ToString(self.PrivateDnsName),
		ProviderID:     "aws:///" + aws.ToString(self.Placement.AvailabilityZone) + "/" + h.instanceID,
		PrimaryAddress: parseAddress(aws.ToString(self.PrivateIpAddress)),
	}
	own, err := h.findOwn(ctx, assigned, strings.Join(parts[:3], "/"), owner)
	if err != nil {
		return nil, nil, err
	}
	assigned.MAC = aws.ToString(own.nic().MacAddress)
	assigned.Address, assigned.Gateway, err = h.addressOf(ctx, own.nic())
	return assigned, own, err
}

func (h *Host) describeSelf(ctx context.Context) (*ec2types.Instance, error) {
	out, err := h.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{h.instanceID}})
	if err != nil {
		return nil, errorOf(out, err)
	}
	if len(out.Reservations) == 0 || len(out.Reservations[0].Instances) == 0 {
		return nil, fmt.Errorf("EC2 does not describe instance %s yet", h.instanceID)
	}
	return &out.Reservations[0].Instances[0], nil
}

// findOwn returns the member with its interface and its bound volume, and notes the other members in assigned.
func (h *Host) findOwn(ctx context.Context, assigned *stateful.Assignment, group, owner string) (*member, error) {
	volumes, interfaces, err := h.describe(ctx, group)
	if err != nil {
		return nil, err
	}
	own := &member{}
	for i, nic := range interfaces {
		if tagsOf(nic.TagSet)[ownerTag] == owner {
			own.interfaces = append(own.interfaces, &interfaces[i])
		} else {
			assigned.Peers = append(assigned.Peers, parseAddress(aws.ToString(nic.PrivateIpAddress)))
		}
	}
	for i, volume := range volumes {
		if has := tagsOf(volume.Tags); has[ownerTag] == owner {
			own.volumes = append(own.volumes, &volumes[i])
		} else if volumeHolder(&volume) == h.instanceID {
			return nil, fault.Invalid("SecondVolume", "instance %s has volume %s of %s, and one machine must not hold two members: terminate it",
				h.instanceID, *volume.VolumeId, has[ownerTag])
		} else if has.has(founderTag) && aws.ToString(volume.SnapshotId) == "" {
			assigned.AwaitsFounder = has[ownerTag]
		}
	}
	switch bound := own.recorded(volumeTag); {
	case len(own.interfaces) != 1:
		return nil, fmt.Errorf("%s has %d network interfaces, and needs one", owner, len(own.interfaces))
	case bound == "":
		return nil, fmt.Errorf("%s has no volume yet", owner)
	case own.volume() == nil:
		return nil, fault.New("VolumeLost", "volume %s of %s is lost or discarded, and no other is taken in its place", bound, owner)
	}
	restore := tagsOf(own.volume().Tags)[restoreTag]
	for _, volume := range volumes {
		if has := tagsOf(volume.Tags); restore != "" && has[restoreTag] == restore && !has.has(restoringTag) && has[ownerTag] != owner {
			assigned.Restored = append(assigned.Restored, stateful.EtcdName(assigned.Group, path.Base(has[ownerTag])))
		}
	}
	return own, nil
}

// attach takes the next step, and returns nil only once EC2 says that this instance has both.
func (h *Host) attach(ctx context.Context, self *ec2types.Instance, nic *ec2types.NetworkInterface, volume *ec2types.Volume) error {
	for _, held := range [][2]string{{*nic.NetworkInterfaceId, interfaceHolder(nic)}, {*volume.VolumeId, volumeHolder(volume)}} {
		if held[1] != "" && held[1] != h.instanceID {
			return fault.New("StillHeld", "%s still has %s, which is never taken by force: terminate that instance if it is stuck", held[1], held[0])
		}
	}
	if interfaceHolder(nic) == "" {
		index := int32(1)
		for slices.ContainsFunc(self.NetworkInterfaces, func(used ec2types.InstanceNetworkInterface) bool {
			return used.Attachment != nil && aws.ToInt32(used.Attachment.DeviceIndex) == index
		}) {
			index++
		}
		input := &ec2.AttachNetworkInterfaceInput{InstanceId: &h.instanceID, NetworkInterfaceId: nic.NetworkInterfaceId, DeviceIndex: &index}
		if err := errorOf(h.AttachNetworkInterface(ctx, input)); err != nil {
			return err
		}
	}
	if volumeHolder(volume) == "" {
		input := &ec2.AttachVolumeInput{InstanceId: &h.instanceID, VolumeId: volume.VolumeId, Device: new(dataDevice)}
		if err := errorOf(h.AttachVolume(ctx, input)); err != nil {
			return err
		}
	}
	if volumeHolder(volume) == "" || volume.Attachments[0].State != ec2types.VolumeAttachmentStateAttached || interfaceHolder(nic) == "" {
		return fmt.Errorf("attaching %s and %s", *nic.NetworkInterfaceId, *volume.VolumeId)
	}
	return nil
}

func (h *Host) addressOf(ctx context.Context, nic *ec2types.NetworkInterface) (address netip.Prefix, gateway netip.Addr, _ error) {
	out, err := h.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{aws.ToString(nic.SubnetId)}})
	if err != nil {
		return address, gateway, errorOf(out, err)
	}
	for _, subnet := range out.Subnets {
		if network, err := netip.ParsePrefix(aws.ToString(subnet.CidrBlock)); err == nil {
			// A VPC's router has the first address of each subnet.
			return netip.PrefixFrom(parseAddress(aws.ToString(nic.PrivateIpAddress)), network.Bits()), network.Masked().Addr().Next(), nil
		}
	}
	return address, gateway, fmt.Errorf("%s has no IPv4 addresses", aws.ToString(nic.SubnetId))
}

// MarkFormatted implements stateful.Host.
func (h *Host) MarkFormatted(ctx context.Context, assigned *stateful.Assignment) error {
	return h.untag(ctx, assigned, blankTag)
}

// MarkFounded implements stateful.Host.
func (h *Host) MarkFounded(ctx context.Context, assigned *stateful.Assignment) error {
	return h.untag(ctx, assigned, founderTag)
}

// MarkRestored implements stateful.Host.
func (h *Host) MarkRestored(ctx context.Context, assigned *stateful.Assignment) error {
	return h.untag(ctx, assigned, restoringTag)
}

// Order implements stateful.Host.
func (h *Host) Order(ctx context.Context, assigned *stateful.Assignment) (*stateful.Order, error) {
	name := orderName(assigned.Cluster, assigned.Group)
	text, err := h.Secret(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading the order of `etcd restore`: %w", err)
	}
	return parseOrder(name, text)
}

func (h *Host) untag(ctx context.Context, assigned *stateful.Assignment, key string) error {
	return errorOf(h.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{assigned.VolumeID}, Tags: []ec2types.Tag{{Key: &key}}}))
}

// Secret implements stateful.Host.
func (h *Host) Secret(ctx context.Context, name string) (string, error) {
	out, err := h.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if _, missing := errors.AsType[*ssmtypes.ParameterNotFound](err); missing {
		return "", fault.New("KeyMissing", "SSM Parameter Store has no %s: put it there as a SecureString", name)
	} else if err != nil {
		return "", fmt.Errorf("reading %s: %w", name, errorOf(out, err))
	}
	return aws.ToString(out.Parameter.Value), nil
}
