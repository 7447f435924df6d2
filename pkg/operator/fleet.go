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

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/approver"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/nodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/statefulnodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/metrics"
	platform "github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/watch"
)

// addFleet adds the controllers of machines. They share one connection to the cloud, made on first use.
func addFleet(mgr manager.Manager, options Options, inputs *watch.Objects) error {
	connector := &aws.Connector{Options: aws.Options{
		WebIdentity: webIdentity(mgr.GetClient()),
		Observer:    func(call aws.Call) { metrics.AWSCalled(call.Action, call.Failure, call.Duration) },
	}}
	tools := &tend.Tools{
		Release: options.Release, Inputs: inputs, Connect: connector.Provider, Clock: options.Clock, Tick: cmp.Or(options.FleetTick, provider.Tick),
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Recorder: mgr.GetEventRecorder("cluster-cloud-operator"),
	}
	return errors.Join(
		(&nodegroup.Reconciler{Tools: tools}).SetupWithManager(mgr),
		(&statefulnodegroup.Reconciler{Tools: tools}).SetupWithManager(mgr),
		(&approver.Reconciler{Tools: tools}).SetupWithManager(mgr),
	)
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
