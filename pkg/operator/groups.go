package operator

import (
	"cmp"
	"context"
	"errors"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/approver"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/groups"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/nodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/statefulnodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/metrics"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	platform "github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/watch"
)

// groupTools starts to watch the groups. Their controllers share one connection to the cloud, made on first use.
func groupTools(ctx context.Context, mgr manager.Manager, options Options, direct client.WithWatch, inputs *watch.Objects) (*groups.Tools, error) {
	connector := &aws.Connector{Options: aws.Options{
		WebIdentity: webIdentity(mgr.GetClient()),
		Observer:    func(call aws.Call) { metrics.AWSCalled(call.Action, call.Failure, call.Duration) },
	}}
	tools := &groups.Tools{
		Release: options.Release, Inputs: inputs, Connect: connector.Provider, Clock: options.Clock, Tick: cmp.Or(options.FleetTick, groups.Tick),
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Recorder: mgr.GetEventRecorder("cluster-cloud-operator"),
	}
	var errs [4]error
	tools.NodeGroups, errs[0] = watch.All(ctx, direct, &v1alpha1.NodeGroup{})
	tools.StatefulGroups, errs[1] = watch.All(ctx, direct, &v1alpha1.StatefulNodeGroup{})
	tools.Nodes, errs[2] = groups.NewNodes(ctx, mgr.GetCache())
	tools.Evict, errs[3] = drain.NewEvictor(options.Config)
	return tools, errors.Join(errs[:]...)
}

func addGroupControllers(mgr manager.Manager, tools *groups.Tools) error {
	return errors.Join(nodegroup.Add(mgr, tools), statefulnodegroup.Add(mgr, tools), (&approver.Reconciler{Tools: tools}).SetupWithManager(mgr))
}

// webIdentity asks for a token of a ServiceAccount beside the credentials Secret. A role made from a
// CredentialsRequest trusts only accounts of that namespace, which the operator's own is not in.
func webIdentity(c client.Client) aws.WebIdentity {
	return func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "node-group-operator"}}
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{platform.TokenAudience}}}
		err := c.SubResource("token").Create(ctx, account, request)
		return []byte(request.Status.Token), err
	}
}
