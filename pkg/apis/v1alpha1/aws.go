package v1alpha1

// AWSNodeGroup is a launch template and an Auto Scaling group, or a group that someone else made.
//
// +kubebuilder:validation:XValidation:rule="has(self.existingGroupName) || (has(self.imageID) && has(self.instanceTypes) && has(self.subnetIDs) && has(self.securityGroupIDs))",message="set imageID, instanceTypes, subnetIDs and securityGroupIDs, or existingGroupName"
// +kubebuilder:validation:XValidation:rule="!has(self.existingGroupName) || !(has(self.imageID) || has(self.instanceTypes) || has(self.subnetIDs) || has(self.securityGroupIDs) || has(self.instanceProfile) || has(self.rootVolume) || has(self.keyName) || has(self.metadataHopLimit) || has(self.tags) || has(self.spot))",message="an existing group describes its own machines: set existingGroupName alone"
// +kubebuilder:validation:XValidation:rule="has(self.existingGroupName) == has(oldSelf.existingGroupName) && (!has(self.existingGroupName) || self.existingGroupName == oldSelf.existingGroupName)",message="existingGroupName cannot change: make another NodeGroup"
type AWSNodeGroup struct {
	// ExistingGroupName is an Auto Scaling group that someone else made, in place of every other field here. The
	// operator sets its sizes and the autoscaler's tags, and never replaces its machines or deletes it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ExistingGroupName string `json:"existingGroupName,omitempty"`

	AWSMachine `json:",inline"`

	// SubnetIDs are where machines are launched, all in one VPC. Machines in a subnet that is removed are replaced.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Pattern=`^subnet-[0-9a-f]{8,17}$`
	// +listType=set
	// +optional
	SubnetIDs []string `json:"subnetIDs,omitempty"`

	// Spot, even when empty, asks for Spot instances. A Node is drained when AWS gives notice that it takes its machine back.
	// +optional
	Spot *AWSSpot `json:"spot,omitempty"`
}

// AWSMachine describes an EC2 instance.
type AWSMachine struct {
	// ImageID is the AMI, which must boot from EBS.
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]{8,17}$`
	// +optional
	ImageID string `json:"imageID,omitempty"`

	// InstanceTypes are in order of preference, and should be alike in CPU and memory. Machines of a type that is
	// removed are replaced.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=40
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9-]+\.[a-z0-9-]+$`
	// +listType=set
	// +optional
	InstanceTypes []string `json:"instanceTypes,omitempty"`

	// SecurityGroupIDs are the machines' security groups.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Pattern=`^sg-[0-9a-f]{8,17}$`
	// +listType=set
	// +optional
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`

	// InstanceProfile is the name or ARN of the machines' IAM instance profile.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	InstanceProfile string `json:"instanceProfile,omitempty"`

	// RootVolume is the boot disk, which is always encrypted.
	// +optional
	RootVolume AWSRootVolume `json:"rootVolume,omitzero"`

	// KeyName is an EC2 key pair for SSH.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	KeyName string `json:"keyName,omitempty"`

	// MetadataHopLimit is how many network hops instance metadata travels. The default, 1, keeps the user data and
	// the instance's role from pods that are not on the host's network; 2 lets them in.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	MetadataHopLimit int32 `json:"metadataHopLimit,omitempty"`

	// Tags are put on the group, and on the instances and volumes launched from then on, over Infrastructure's
	// resourceTags.
	// +kubebuilder:validation:MaxProperties=40
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.matches('^((?i:aws:)|kubernetes[.]io/cluster/|k8s[.]io/cluster-autoscaler/|clustercloud[.]io/)'))",message="keys that start with aws:, kubernetes.io/cluster/, k8s.io/cluster-autoscaler/ or clustercloud.io/ are reserved"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// AWSRootVolume is the boot disk.
//
// +kubebuilder:validation:XValidation:rule="has(self.iops) || !has(self.type) || !(self.type in ['io1', 'io2'])",message="io1 and io2 need it",fieldPath=".iops",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.iops) || !has(self.type) || self.type != 'gp2'",message="gp2 has none: remove it, or use gp3",fieldPath=".iops",reason=FieldValueForbidden
// +kubebuilder:validation:XValidation:rule="!has(self.throughputMiBps) || !has(self.type) || self.type == 'gp3'",message="only gp3 has it: remove it, or use gp3",fieldPath=".throughputMiBps",reason=FieldValueForbidden
type AWSRootVolume struct {
	// SizeGiB is the disk's size. The default is 120.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65536
	// +optional
	SizeGiB int32 `json:"sizeGiB,omitempty"`

	// Type is the EBS volume type. The default is gp3.
	// +kubebuilder:validation:Enum=gp2;gp3;io1;io2
	// +optional
	Type string `json:"type,omitempty"`

	// IOPS is required for io1 and io2, and optional for gp3.
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=256000
	// +optional
	IOPS int32 `json:"iops,omitempty"`

	// ThroughputMiBps is optional, for gp3 only.
	// +kubebuilder:validation:Minimum=125
	// +kubebuilder:validation:Maximum=4000
	// +optional
	ThroughputMiBps int32 `json:"throughputMiBps,omitempty"`

	// KMSKeyID is the ID or ARN of the key that encrypts the disks, in place of the account's default. Its policy
	// must admit the service-linked role of Auto Scaling.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// AWSSpot asks for Spot instances.
type AWSSpot struct {
	// MaxPrice is the most to pay for an hour, in US dollars, such as "0.05". The default is the On-Demand price.
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?$`
	// +optional
	MaxPrice string `json:"maxPrice,omitempty"`
}
