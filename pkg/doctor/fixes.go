package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// fixes has advice for the findings whose message gives none, by ID or by "check/ID".
var fixes = map[string]string{
	"NoCloudCredentials":       "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and run doctor again.",
	"WaitingForInfrastructure": "On OpenShift the installer writes it. Elsewhere, apply the output of `cluster-cloud-operator install`.",

	"operator/Absent": "See `oc get clusterversion`.",
	"operator/NoLeader": "Nothing is repaired without one. Read `oc -n " + cluster.OperatorNamespace + " logs deployment/" +
		cluster.OperatorDeployment + "`.",
	"cloud-controller-manager/Absent": "The operator deploys it once it runs and has a usable cloud config.",
	"cloud-controller-manager/NoLeader": "If a master was lost, a standby takes over within 3 minutes. If it lasts, " +
		"read the pods' logs with `oc logs`.",
	"BootstrapPodRunning": "Remove its file from /etc/kubernetes/manifests on that Node once the ClusterOperator is Available.",
	"PodUnschedulable": "Give it a control-plane Node with room. With one master, " +
		"set Infrastructure's controlPlaneTopology to SingleReplica.",
	"ImagePullFailed":     "Check the image's name, the pull secret, and the Node's way to the registry.",
	"ContainerNotStarted": "Create what the kubelet's message names, or correct the image.",
	"PodCrashing":         "Mend what that line names. `oc logs --previous` on the pod has the rest.",
	"PodsRefused":         "Lift the quota or policy that the message names.",
	"NoPodAvailable":      "A new pod counts after 35 seconds. If it lasts, `oc describe pod` shows what it waits for.",
	"PodsUnavailable":     "`oc describe pod` shows what it waits for.",
	"RolloutStuck":        "`oc describe pod` shows what the new pod waits for.",
	"CANotTrusted":        "Add the cloud's CA to the cloud config's ConfigMap, under the key " + cluster.CloudCAKey + ".",
	"CredentialsRefused":  "Renew the credentials, or give their role the permission that the message names.",
	"ClusterTagMissing":   "Tag the instance kubernetes.io/cluster/<infrastructureName>=owned.",
	"InstanceNotFound": "If the machine is gone, delete the Node. If not, check that it has the " +
		"Node's name, and is where the cloud config looks.",
	"NodeNameMismatch":    "Start the kubelet with --provider-id, or with the instance's name as --hostname-override, and delete the Node.",
	"NodeAddressMismatch": "Give the kubelet's --node-ip only addresses that the machine has in the cloud.",
	"NodeUninitialized":   "Mend the findings above first. Do not remove the taint by hand: the Node would get no address or load balancer.",
	"NodeWaiting":         "A new Node usually waits a few seconds.",
	"CertificatePending":  "Mend the cause, and the kubelet asks again. Approve by hand only a request that you know to be your machine's.",
	"DrainBlocked":        "Let the workload's other pods become ready, or loosen its PodDisruptionBudget.",
	"QuorumAtRisk": "Bring that member back before any other change. " +
		"`journalctl -u cluster-member` on its machine says what it waits for.",
	"LaunchFailed": "Mend what AWS names, such as a quota, or add instance types or subnets to the group.",

	"ApplicationCredentialNotFound": "It was deleted, perhaps with its user's role. Make a new one, and put its ID " +
		"and secret into clouds.yaml.",
	"RegionNotFound": "Set the region, in the cloud config or clouds.yaml, to one that `openstack " +
		"region list` shows. Its letter case counts.",
	"LoadBalancerServiceNotFound": "This region has no Octavia: set enabled = false under [LoadBalancer] in the cloud config.",
	"InstanceAmbiguous": "Several machines have the Node's name. Rename or delete the others, or start " +
		"the kubelet with --provider-id.",
	"LeaderIdle": "Mend what that line names. The CCM looks again only when it restarts: `oc delete pod` does that.",
	"LoadBalancerFailed": "Mend what the CCM names: often a quota, a subnet or one of the Service's " +
		"annotations. It tries again by itself.",
	"LoadBalancerPending": "Mend the findings above first. If there are none, check that the cloud config " +
		"does not turn load balancers off.",
	"EtcdAccessMissing": "Create that Secret from etcd's CA and a client certificate, as the manual's " +
		"page on stateful node groups shows.",
}

// plainFixes replace those above on a cluster without OpenShift.
var plainFixes = map[string]string{
	"operator/Absent": "Apply the output of `cluster-cloud-operator install`.",
	"cloud-controller-manager/PodUnschedulable": "Give it a control-plane Node with room. " +
		"With only one, run `install` again with --control-plane-topology SingleReplica.",
	"operator/PodUnschedulable":   "Give it a control-plane Node with room.",
	"autoscaler/PodUnschedulable": "Give it a control-plane Node with room.",
}

// cloudFixes replace them on one cloud.
var cloudFixes = map[configv1.PlatformType]map[string]string{
	configv1.AWSPlatformType: {
		"InstanceNotFound": "If the machine is gone, delete the Node. If not, check its region, its name and its cluster tag.",
		"NodeAddressMismatch": "Give the kubelet's --node-ip only addresses that the instance has, and list their " +
			"families in the cloud config's NodeIPFamilies.",
		"LoadBalancerFailed": "Mend what the CCM names. It finds subnets by the tags kubernetes.io/cluster/<infrastructureName> and " +
			"kubernetes.io/role/elb, or internal-elb. It tries again by itself.",
	},
	configv1.OpenStackPlatformType: {
		"InstanceNotFound": "If the server is gone, delete the Node. If not, `openstack server list` must show it under exactly " +
			"the Node's name, in the CCM's project and region.",
		"CredentialsRefused": "Put a valid password or application credential into clouds.yaml, for a user with a role in the project.",
		"LoadBalancerFailed": "Mend what the CCM names: often a quota, or subnet-id or floating-network-id under " +
			"[LoadBalancer] in the cloud config. " +
			"It tries again by itself.",
	},
}

// uncheckedFixes are for a check that was not made, by what kept it from being made.
var uncheckedFixes = []struct {
	cause *regexp.Regexp
	fix   string
}{
	{regexp.MustCompile(`is forbidden`), "Run doctor as an administrator."},
	{regexp.MustCompile(`(?i)deadline exceeded|timeout`), "Raise --request-timeout."},
	{regexp.MustCompile(`^the log of Pod`), "If a kubelet does not answer, read the CCM's log on that Node with `crictl logs`."},
}

// fittedTo gives each finding the advice for this cloud and kind of cluster. facts is nil if neither is known.
func (r Report) fittedTo(facts *cluster.Facts) Report {
	for i := range r.Findings {
		finding := &r.Findings[i]
		if facts != nil {
			finding.Fix = cmp.Or(cloudFixes[facts.Platform().Type][finding.ID], finding.Fix)
		}
		// OpenShift always has an Infrastructure.
		if facts == nil || facts.Standalone {
			finding.Fix = cmp.Or(plainFixes[finding.Check+"/"+finding.ID], strings.ReplaceAll(finding.Fix, "`oc ", "`kubectl "))
		}
		for _, advice := range uncheckedFixes {
			if finding.Severity == Unchecked && slices.ContainsFunc(finding.Evidence, advice.cause.MatchString) {
				finding.Fix = strings.TrimSpace(finding.Fix + " " + advice.fix)
			}
		}
	}
	return r
}

func fixFor(check, id string) string {
	if fix, ok := fixes[check+"/"+id]; ok {
		return fix
	}
	return fixes[id]
}
