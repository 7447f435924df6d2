package aws

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// blueprint is a launch template and an Auto Scaling group of one name, as we want them.
type blueprint struct {
	name string
	// owner is the value of ownerTag.
	owner     string
	machine   v1alpha1.AWSMachine
	subnetIDs []string
	// pin is the value of imageTag, for an image that was looked up.
	pin string
	// share is the one to put in the policy, which may be a step on the way to the spec's.
	share share
	// These are only a NodeGroup's.
	maxSize         int32
	subnetTags      tags
	spot            *v1alpha1.AWSSpot
	targetGroupARNs []string
	reservation     *v1alpha1.AWSCapacityReservation
	// tags go on the template, the group, and its instances and volumes.
	tags tags
}

func (cfg Config) blueprint(name, owner string, machine v1alpha1.AWSMachine, subnetIDs []string) *blueprint {
	machine.RootVolume.SizeGiB = cmp.Or(machine.RootVolume.SizeGiB, 120)
	machine.RootVolume.Type = cmp.Or(machine.RootVolume.Type, defaultVolumeType)
	machine.MetadataHopLimit = cmp.Or(machine.MetadataHopLimit, 1)
	machine.SecurityGroupIDs = slices.Sorted(slices.Values(machine.SecurityGroupIDs))
	machine.Volumes = slices.SortedFunc(slices.Values(machine.Volumes), func(a, b v1alpha1.AWSVolume) int {
		return strings.Compare(a.DeviceName, b.DeviceName)
	})
	for i, v := range machine.Volumes {
		machine.Volumes[i].Type, machine.Volumes[i].KMSKeyID = cmp.Or(v.Type, defaultVolumeType), cmp.Or(v.KMSKeyID, machine.RootVolume.KMSKeyID)
	}
	return &blueprint{
		name: name, owner: owner, machine: machine, share: allOnDemand,
		subnetIDs: slices.Sorted(slices.Values(subnetIDs)),
		tags:      cfg.ownedTags(name, owner, machine.Tags),
	}
}

// owns tells whether an Auto Scaling group of the blueprint's name is ours. A group whose owner tag was removed by hand still has
// our list of the tags that we wrote.
func (b *blueprint) owns(current tags) bool {
	return current[ownerTag] == b.owner || !current.has(ownerTag) && current.has(ledgerTag)
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // Plain data always marshals.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])[:digestLength]
}

// revision is the digest of what a running instance cannot follow. To change how it is computed is to replace
// every machine of every cluster, so a later field enters it only when it is set.
func (b *blueprint) revision(userData *provider.UserData) string {
	m, disk := b.machine, b.machine.RootVolume
	values := []any{m.ImageID, m.SecurityGroupIDs, m.InstanceProfile, m.KeyName, m.MetadataHopLimit,
		disk.SizeGiB, disk.Type, disk.IOPS, disk.ThroughputMiBps, disk.KMSKeyID, b.spot != nil, string(userData.Identity)}
	for _, v := range m.Volumes {
		values = append(values, "volume", v.DeviceName, v.SizeGiB, v.Type, v.IOPS, v.ThroughputMiBps, v.KMSKeyID)
	}
	if m.PlacementGroup != "" {
		values = append(values, "placement", m.PlacementGroup)
	}
	if b.reservation != nil {
		values = append(values, "reservation", b.reservation.ID, b.reservation.ResourceGroupARN)
	}
	return digest(values...)
}

// outdated tells whether the blueprint would no longer launch this instance. Without a revision there is no
// telling, so an instance that someone attached, or whose tags are not visible yet, is left alone.
func (b *blueprint) outdated(i instance, revision string) bool {
	return i.Revision != "" &&
		(i.Revision != revision || !slices.Contains(b.subnetIDs, i.subnetID) || !slices.Contains(b.machine.InstanceTypes, i.instanceType))
}

func (b *blueprint) templateData(image *ec2types.Image, userData *provider.UserData) *ec2types.RequestLaunchTemplateData {
	m := b.machine
	data := &ec2types.RequestLaunchTemplateData{
		ImageId:             &m.ImageID,
		InstanceType:        ec2types.InstanceType(m.InstanceTypes[0]),
		SecurityGroupIds:    m.SecurityGroupIDs,
		KeyName:             optional(m.KeyName),
		UserData:            optional(base64.StdEncoding.EncodeToString(userData.Content)),
		BlockDeviceMappings: b.disks(image),
		MetadataOptions: &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint:            ec2types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
			HttpTokens:              ec2types.LaunchTemplateHttpTokensStateRequired,
			HttpPutResponseHopLimit: &m.MetadataHopLimit,
			// An account may turn this on by default, and then refuses tag keys with a slash.
			InstanceMetadataTags: ec2types.LaunchTemplateInstanceMetadataTagsStateDisabled,
		},
		TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: ec2types.ResourceTypeInstance, Tags: b.instanceTags(userData).forEC2()},
			{ResourceType: ec2types.ResourceTypeVolume, Tags: b.tags.forEC2()},
		},
	}
	if m.PlacementGroup != "" {
		data.Placement = &ec2types.LaunchTemplatePlacementRequest{GroupName: &m.PlacementGroup}
	}
	if strings.HasPrefix(m.InstanceProfile, "arn:") {
		data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Arn: &m.InstanceProfile}
	} else if m.InstanceProfile != "" {
		data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &m.InstanceProfile}
	}
	return data
}

func (b *blueprint) instanceTags(userData *provider.UserData) tags {
	all := merged(b.tags, tags{revisionTag: b.revision(userData)})
	if b.pin != "" {
		all[imageTag] = b.pin
	}
	if userData.Version > 0 {
		all[userDataVersionTag] = strconv.Itoa(userData.Version)
	}
	return all
}

// policy pins the group to one version of the template, so that a version added by hand launches nothing.
func (b *blueprint) policy(version templateVersion) *asgtypes.MixedInstancesPolicy {
	policy := &asgtypes.MixedInstancesPolicy{
		LaunchTemplate: &asgtypes.LaunchTemplate{LaunchTemplateSpecification: &asgtypes.LaunchTemplateSpecification{
			LaunchTemplateId: &version.templateID, Version: new(version.String()),
		}},
		InstancesDistribution: &asgtypes.InstancesDistribution{
			OnDemandAllocationStrategy:          new("prioritized"),
			OnDemandBaseCapacity:                new(b.share.base),
			OnDemandPercentageAboveBaseCapacity: new(b.share.percent),
			SpotAllocationStrategy:              new("price-capacity-optimized"),
		},
	}
	if b.spot != nil {
		policy.InstancesDistribution.SpotMaxPrice = optional(b.spot.MaxPrice)
	}
	for _, name := range b.machine.InstanceTypes {
		policy.LaunchTemplate.Overrides = append(policy.LaunchTemplate.Overrides, asgtypes.LaunchTemplateOverrides{InstanceType: &name})
	}
	return policy
}

// policyDigest covers what we set in a policy, and leaves out what AWS fills in.
func policyDigest(policy *asgtypes.MixedInstancesPolicy) string {
	if policy == nil || policy.LaunchTemplate == nil || policy.LaunchTemplate.LaunchTemplateSpecification == nil ||
		policy.InstancesDistribution == nil {
		return ""
	}
	template, mix := policy.LaunchTemplate.LaunchTemplateSpecification, policy.InstancesDistribution
	var overrides []string
	for _, o := range policy.LaunchTemplate.Overrides {
		overrides = append(overrides,
			fmt.Sprint(aws.ToString(o.InstanceType), aws.ToString(o.WeightedCapacity), o.LaunchTemplateSpecification != nil))
	}
	maxPrice, _ := strconv.ParseFloat(aws.ToString(mix.SpotMaxPrice), 64) // None reads as zero.
	return digest(template.LaunchTemplateId, template.Version, overrides, aws.ToInt32(mix.OnDemandBaseCapacity),
		mix.OnDemandPercentageAboveBaseCapacity, maxPrice)
}
