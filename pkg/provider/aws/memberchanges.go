package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// vpcCNITag keeps the Amazon VPC CNI from taking a member's interface for pods.
const vpcCNITag = "node.k8s.amazonaws.com/no_manage"

// Ensure makes the template first, because its ID is unique to this life of the member and so makes the tokens
// that keep the interface and the volume from being created twice. It makes the Auto Scaling group last, so that
// no data is ever on a volume whose loss would go unnoticed.
func (g *statefulGroup) Ensure(ctx context.Context, gate provider.Gate, name string, settings stateful.Settings) (bool, error) {
	c, m, userData := g.client, g.members[name], settings.UserData
	if m.group != nil && deleting(m.group) {
		return false, fault.New(provider.ReasonCloudCatchingUp, "AWS is deleting Auto Scaling group %s", m.name)
	}
	version, err := c.ensureTemplate(ctx, gate, g.inventory, m.blueprint, userData)
	if err != nil {
		return false, err
	}
	address, volumeID := m.address(), m.volumeID()
	created := false
	if m.nic() == nil {
		address, err = g.createInterface(ctx, gate, m, version.templateID)
		if err != nil {
			return false, err
		}
		created = address != ""
	}
	if settings.AddressOnly {
		return false, nil
	}
	if volumeID == "" {
		extra := merged(tags{addressTag: address}, restoreTags(settings.Restore))
		if settings.Founder {
			extra[founderTag] = "true"
		}
		id, err := g.createVolume(ctx, gate, m, version.templateID, extra)
		if err != nil {
			return false, err
		}
		created = created || id != ""
	}
	if created {
		// A volume is bound only once it has been seen, or it would seem lost while EC2 catches up.
		// A dry run has created nothing, and goes on to tell the rest.
		return false, nil
	}
	if err := g.repairInterface(ctx, gate, m, userData); err != nil {
		return false, err
	}
	groupTags := merged(recordTags(provider.Record{Claim: settings.Claim}), tags{volumeTag: volumeID, addressTag: address})
	if err := c.ensureScalingGroup(ctx, gate, g.inventory, m.blueprint, version, bounds{1, 1}, groupTags); err != nil {
		return false, err
	}
	if err := g.ensureTargetGroups(ctx, gate, m); err != nil {
		return false, err
	}
	return true, g.repairVolume(ctx, gate, m)
}

func (g *statefulGroup) interfaceTags(m *member) tags {
	wanted := merged(m.tags, tags{memberOfTag: g.owner, vpcCNITag: "true"})
	if id := m.volumeID(); id != "" {
		wanted[volumeTag] = id
	}
	return wanted
}

// addTags writes those of wanted that differ, and removes none.
func (g *statefulGroup) addTags(ctx context.Context, gate provider.Gate, id *string, current []ec2types.Tag, wanted tags) error {
	have, changed := tagsOf(current), maps.Clone(wanted)
	maps.DeleteFunc(changed, func(key, value string) bool { return have.has(key) && have[key] == value })
	if len(changed) == 0 {
		return nil
	}
	return gate(fmt.Sprintf("tag %s: %s", *id, strings.Join(changed.keys(), ", ")), func() error {
		return errorOf(g.client.members.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*id}, Tags: changed.forEC2()}))
	})
}

func (g *statefulGroup) repairInterface(ctx context.Context, gate provider.Gate, m *member, userData *provider.UserData) error {
	nic := m.nic()
	if nic == nil {
		return nil
	}
	if err := g.addTags(ctx, gate, nic.NetworkInterfaceId, nic.TagSet, g.interfaceTags(m)); err != nil {
		return err
	}
	var current []string
	for _, group := range nic.Groups {
		current = append(current, aws.ToString(group.GroupId))
	}
	slices.Sort(current)
	// Security groups follow the machine, one member at a time: wrong ones on all at once would end the quorum.
	machine := g.instanceOf(m)
	if slices.Equal(current, m.machine.SecurityGroupIDs) || machine == nil || machine.Revision != m.revision(userData) {
		return nil
	}
	return gate(fmt.Sprintf("set the security groups of %s to %s", *nic.NetworkInterfaceId, strings.Join(m.machine.SecurityGroupIDs, ", ")),
		func() error {
			return errorOf(g.client.members.ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
				NetworkInterfaceId: nic.NetworkInterfaceId, Groups: m.machine.SecurityGroupIDs,
			}))
		})
}

func (g *statefulGroup) repairVolume(ctx context.Context, gate provider.Gate, m *member) error {
	volume, spec := m.volume(), g.spec.Spec.Volume
	if volume == nil {
		return nil
	}
	if err := g.addTags(ctx, gate, volume.VolumeId, volume.Tags, m.tags); err != nil {
		return err
	}
	kind := ec2types.VolumeType(cmp.Or(spec.Type, defaultVolumeType))
	follows := func(wanted int32, current *int32) bool { return wanted == 0 || wanted == aws.ToInt32(current) }
	if volume.VolumeType == kind && follows(spec.SizeGiB, volume.Size) && follows(spec.IOPS, volume.Iops) &&
		follows(spec.ThroughputMiBps, volume.Throughput) {
		return nil
	}
	err := gate(fmt.Sprintf("modify volume %s to %d GiB of %s", *volume.VolumeId, spec.SizeGiB, kind), func() error {
		return errorOf(g.client.members.ModifyVolume(ctx, &ec2.ModifyVolumeInput{
			VolumeId: volume.VolumeId, Size: &spec.SizeGiB, VolumeType: kind, Iops: optional(spec.IOPS), Throughput: optional(spec.ThroughputMiBps),
		}))
	})
	return catchingUpOn(err, "IncorrectModificationState")
}

func (g *statefulGroup) ensureTargetGroups(ctx context.Context, gate provider.Gate, m *member) error {
	var current []string
	if m.group != nil {
		current = m.group.TargetGroupARNs
	}
	wanted := g.spec.Spec.AWS.TargetGroupARNs
	if err := g.client.attachTargetGroups(ctx, gate, m.name, without(wanted, current)); err != nil {
		return err
	}
	return g.client.detachTargetGroups(ctx, gate, m.name, without(current, wanted))
}

func (g *statefulGroup) Terminate(ctx context.Context, gate provider.Gate, name string) error {
	m := g.members[name]
	_, err := g.client.terminate(ctx, gate, m.name, 1, []string{g.instanceOf(m).ID}, true)
	return err
}

// EndLingering goes around Auto Scaling, which would first wait out the deregistration delay of each target group.
func (g *statefulGroup) EndLingering(ctx context.Context, gate provider.Gate, name string) error {
	id := g.lingering(g.members[name])
	return gate(fmt.Sprintf("terminate instance %s now, since its successor waits for member %s's volume", id, name), func() error {
		return errorOf(g.client.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}))
	})
}

func (g *statefulGroup) retire(ctx context.Context, gate provider.Gate, volume *ec2types.Volume) error {
	return g.addTags(ctx, gate, volume.VolumeId, volume.Tags, tags{retiredTag: "true"})
}

// ReplaceVolume retires the old volume first, so that the next machine waits for the new one.
func (g *statefulGroup) ReplaceVolume(ctx context.Context, gate provider.Gate, name string) error {
	m, old := g.members[name], g.members[name].volumeID()
	nic, template, successor := m.nic(), g.inventory.templates[m.name], m.successor()
	if nic == nil || template == nil || m.recorded(volumeTag) == "" {
		return fault.New(provider.ReasonCloudCatchingUp, "member %s is not complete yet", name)
	}
	if volume := m.findVolume(func(v *ec2types.Volume) bool { return aws.ToString(v.VolumeId) == old }); volume != nil {
		return g.retire(ctx, gate, volume)
	}
	if successor == nil {
		_, err := g.createVolume(ctx, gate, m, *template.LaunchTemplateId, tags{addressTag: m.address(), replacesTag: old})
		return err
	}
	if machine := g.instanceOf(m); machine != nil && interfaceHolder(nic) == machine.ID {
		return g.Terminate(ctx, gate, name)
	}
	return g.addTags(ctx, gate, nic.NetworkInterfaceId, nic.TagSet, tags{volumeTag: *successor.VolumeId})
}

// Delete leaves the volume for last. While it is there, the member is still found and its address known.
func (g *statefulGroup) Delete(ctx context.Context, gate provider.Gate, name string, policy stateful.ReclaimPolicy) (gone bool, err error) {
	m := g.members[name]
	ran := false
	watched := func(description string, change func() error) error {
		return gate(description, func() error { ran = true; return change() })
	}
	// AWS takes its time to terminate the machine. In a dry run nothing runs, and all the steps are told.
	gone, err = g.client.deleteGroup(ctx, watched, g.inventory, m.blueprint, true)
	if err != nil || ran || m.group != nil && deleting(m.group) {
		return false, err
	}
	if policy == stateful.KeepVolume && m.volume() != nil {
		return gone, g.keepAddress(ctx, gate, m)
	}
	for _, nic := range m.interfaces {
		gone = false
		err := watched(fmt.Sprintf("delete network interface %s with address %s",
			*nic.NetworkInterfaceId, aws.ToString(nic.PrivateIpAddress)), func() error {
			return errorOf(g.client.members.DeleteNetworkInterface(ctx,
				&ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: nic.NetworkInterfaceId}))
		})
		if err != nil {
			return false, catchingUpOn(err, "InvalidNetworkInterface.InUse", "InvalidParameterValue", "InvalidNetworkInterfaceID.NotFound")
		}
	}
	if policy == stateful.KeepVolume {
		return gone, nil
	}
	for _, volume := range m.volumes {
		// A copy that someone restored from a snapshot has our tags too, but is theirs.
		gone = false
		if policy == stateful.RetireVolume || aws.ToString(volume.SnapshotId) != "" && volume != m.volume() {
			err = g.retire(ctx, gate, volume)
		} else {
			err = gate("delete volume "+*volume.VolumeId+" and its data", func() error {
				return errorOf(g.client.members.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: volume.VolumeId}))
			})
		}
		if err != nil {
			return false, catchingUpOn(err, "VolumeInUse", "InvalidVolume.NotFound")
		}
	}
	return gone, nil
}

// keepAddress leaves the interface, or any new machine in the subnet could get the address that etcd's data knows the
// member by. It is unbound, so that an admin who deletes the volumes can start afresh.
func (g *statefulGroup) keepAddress(ctx context.Context, gate provider.Gate, m *member) error {
	nic := m.nic()
	if nic == nil {
		return nil
	}
	return g.addTags(ctx, gate, nic.NetworkInterfaceId, nic.TagSet, tags{volumeTag: ""})
}

// catchingUpOn marks a refusal with one of those codes as one that passes by itself.
func catchingUpOn(err error, codes ...string) error {
	if hasCode(err, codes...) {
		return fault.New(provider.ReasonCloudCatchingUp, "%v", err)
	}
	return err
}
