package clusteroperator

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// requestAnnotation is how the cloud-credential operator marks a Secret that it wrote.
const requestAnnotation = "cloudcredential.openshift.io/credentials-request"

// requestState is the last look at the groups' CredentialsRequest. Its CRD may be absent, so it is not watched.
type requestState struct {
	at            time.Time
	hadNodeGroups bool
	warning       *fault.Fault
}

// requestCredentials runs once in each resync, and when the first NodeGroup comes or the last one goes.
// A failure is only a warning, since groups never block an upgrade.
func (r *Reconciler) requestCredentials(ctx context.Context, p *pass, hasNodeGroups bool) {
	if !p.now.Before(r.request.at.Add(resync)) || hasNodeGroups != r.request.hadNodeGroups {
		r.request = requestState{at: p.now, hadNodeGroups: hasNodeGroups}
		wanted, err := p.plan.GroupsCredentialsRequest()
		if wanted != nil && err == nil {
			err = r.syncRequest(ctx, wanted)
		}
		if err != nil {
			r.request.warning = fault.New("CredentialsRequestFailed", "keeping the CredentialsRequest of the node groups: %v", err)
		}
	}
	if r.request.warning != nil {
		p.observation.Warnings = append([]*fault.Fault{r.request.warning}, p.observation.Warnings...)
	}
}

// syncRequest keeps the request while there is a group, even one that is being deleted, and removes it otherwise.
func (r *Reconciler) syncRequest(ctx context.Context, wanted *unstructured.Unstructured) error {
	key, current := client.ObjectKeyFromObject(wanted), &unstructured.Unstructured{}
	current.SetGroupVersionKind(wanted.GroupVersionKind())
	err := r.live.Get(ctx, key, current)
	if meta.IsNoMatchError(err) {
		return nil // The cluster has no cloud-credential operator.
	} else if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	needed, err := r.hasGroups(ctx)
	if err != nil || !needed && !exists || current.GetDeletionTimestamp() != nil {
		return err
	}

	// The cloud-credential operator overwrites the Secret of a request, and deletes it along with the request.
	var secret corev1.Secret
	err = r.live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.FleetCredentials}, &secret)
	adminsSecret := err == nil && secret.Annotations[requestAnnotation] != key.String()
	if adminsSecret || client.IgnoreNotFound(err) != nil {
		return err
	}

	adminsRole, _, _ := unstructured.NestedString(current.Object, "spec", "providerSpec", "stsIAMRoleARN")
	switch {
	case !exists:
		log.FromContext(ctx).Info("Creating", "object", "CredentialsRequest "+key.String())
		return r.client.Create(ctx, wanted)
	case !needed && adminsRole == "":
		log.FromContext(ctx).Info("Deleting", "object", "CredentialsRequest "+key.String())
		return client.IgnoreNotFound(r.client.Delete(ctx, current, client.Preconditions{UID: new(current.GetUID())}))
	case isUpToDate(current, wanted):
		return nil
	}
	log.FromContext(ctx).Info("Updating", "object", "CredentialsRequest "+key.String())
	patch, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	return r.client.Patch(ctx, current, client.RawPatch(types.MergePatchType, patch))
}

// isUpToDate ignores the fields that an admin adds for STS.
func isUpToDate(current, wanted *unstructured.Unstructured) bool {
	for _, path := range [][]string{{"spec", "secretRef"}, {"spec", "serviceAccountNames"}, {"spec", "providerSpec", "statementEntries"}} {
		is, _, _ := unstructured.NestedFieldNoCopy(current.Object, path...)
		want, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, path...)
		if !equality.Semantic.DeepEqual(is, want) {
			return false
		}
	}
	return true
}

// hasGroups asks the API server, because a cache that lags must not cost a group its credentials.
func (r *Reconciler) hasGroups(ctx context.Context) (bool, error) {
	for _, kind := range []string{"NodeGroupList", "StatefulNodeGroupList"} {
		var groups metav1.PartialObjectMetadataList
		groups.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		err := r.live.List(ctx, &groups, client.Limit(1))
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			continue
		}
		if err != nil || len(groups.Items) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
