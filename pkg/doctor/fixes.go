package doctor

import "github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"

// fixes has advice for the findings whose message gives none, by ID or by "check/ID".
var fixes = map[string]string{
	"CouldNotLook":             "Run doctor as an administrator, or raise --request-timeout.",
	"NoCloudCredentials":       "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and run doctor again.",
	"WaitingForInfrastructure": "On OpenShift the installer writes it. Elsewhere, apply the output of `cluster-cloud-operator install`.",

	"nodes/CouldNotLook":                "Run doctor as an administrator, or raise --request-timeout. If a kubelet does not answer, read the CCM's log on that Node with `crictl logs`.",
	"operator/Absent":                   "On OpenShift, see `oc get clusterversion`. Elsewhere, apply the output of `cluster-cloud-operator install`.",
	"operator/NoLeader":                 "Nothing is repaired without one. Read `oc -n " + cluster.OperatorNamespace + " logs deployment/" + cluster.OperatorDeployment + "`.",
	"cloud-controller-manager/Absent":   "The operator deploys it once it runs and has a usable cloud config.",
	"cloud-controller-manager/NoLeader": "A new pod waits up to 3 minutes for the old one's lease. If it lasts, read the pods' logs for errors about the API server.",
	"BootstrapPodRunning":               "Remove its file from /etc/kubernetes/manifests on that Node once the ClusterOperator is Available.",
	"PodUnschedulable":                  "Give it a control-plane Node with room. With one master, set Infrastructure's controlPlaneTopology to SingleReplica.",
	"ImagePullFailed":                   "Check the image's name, the pull secret, and the Node's way to the registry.",
	"ContainerNotStarted":               "Create what the kubelet's message names, or correct the image.",
	"PodCrashing":                       "Mend what that line names. `oc logs --previous` on the pod has the rest.",
	"PodsRefused":                       "Lift the quota or policy that the message names.",
	"NoPodAvailable":                    "A new pod counts after 35 seconds. If it lasts, `oc describe pod` shows what it waits for.",
	"PodsUnavailable":                   "`oc describe pod` shows what it waits for.",
	"RolloutStuck":                      "`oc describe pod` shows what the new pod waits for.",
	"CANotTrusted":                      "Add the cloud's CA to the cloud config's ConfigMap, under the key " + cluster.CloudCAKey + ".",
	"CredentialsRefused":                "Renew the credentials, or give their role the permission that the message names.",
	"ClusterTagMissing":                 "Tag the instance kubernetes.io/cluster/<infrastructureName>=owned.",
	"InstanceNotFound":                  "If the machine is gone, delete the Node. If not, check its region, its name and its cluster tag.",
	"NodeNameMismatch":                  "Start the kubelet with --provider-id, or with the instance's name as --hostname-override, and delete the Node.",
	"NodeAddressMismatch":               "Give the kubelet's --node-ip only addresses that the instance has, and list each of their families in the cloud config (on AWS, NodeIPFamilies).",
	"NodeUninitialized":                 "Mend the findings above first. Do not remove the taint by hand: the Node would get no address or load balancer.",
	"NodeWaiting":                       "A new Node usually waits a few seconds.",
	"CertificatePending":                "Mend the cause, and the kubelet asks again. Approve by hand only a request that you know to be your machine's.",
	"DrainBlocked":                      "Let the workload's other pods become ready, or loosen its PodDisruptionBudget.",
	"QuorumAtRisk":                      "Bring that member back before any other change. `journalctl -u cluster-member` on its machine says what it waits for.",
	"LaunchFailed":                      "Mend what AWS names, such as a quota, or add instance types or subnets to the group.",
}

func fixFor(check, id string) string {
	if fix, ok := fixes[check+"/"+id]; ok {
		return fix
	}
	return fixes[id]
}
