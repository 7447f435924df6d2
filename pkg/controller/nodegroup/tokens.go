package nodegroup

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/controller/tend"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/jointoken"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// generatedLabel marks a seed that we made, and so may delete.
const generatedLabel = "clustercloud.io/generated"

var seedKey = client.ObjectKey{Namespace: cluster.Namespace, Name: jointoken.SeedSecret}

type publication struct {
	tokenID string
	at      time.Time
}

// token returns the source of the group's current token, which makes sure that the API server accepts it.
func (g *group) token(ctx context.Context) func(*v1alpha1.NodeGroup) (jointoken.Token, error) {
	return func(*v1alpha1.NodeGroup) (jointoken.Token, error) {
		seed, err := g.seed(ctx)
		if err != nil {
			return jointoken.Token{}, err
		}
		now := g.Clock.Now()
		current := seed.Token(g.Object.Name, now)
		// We cannot read a token back. Someone may have deleted it, which matters only to a machine that is joining.
		joining := slices.ContainsFunc(g.state.Instances, func(i provider.Instance) bool { return len(g.nodes.Of(i)) == 0 })
		last := g.published[g.Object.Name]
		if last.tokenID == current.ID && (!joining || now.Sub(last.at) < tend.RestTicks*g.Tick) || g.Managed(ctx) != nil {
			return current, nil //nolint:nilerr // Being Unmanaged only keeps the token from being published.
		}
		// Machines that provision launched before we ran may hold the one before.
		for _, token := range []jointoken.Token{seed.Token(g.Object.Name, now.Add(-jointoken.Period)), current} {
			if err := g.publish(ctx, token); err != nil {
				return jointoken.Token{}, err
			}
		}
		g.published[g.Object.Name] = publication{current.ID, now}
		return current, nil
	}
}

// publish leaves the removal to Kubernetes: the token cleaner at its expiry, or the garbage collector with the group.
func (g *group) publish(ctx context.Context, token jointoken.Token) error {
	secret := token.Secret()
	if err := controllerutil.SetOwnerReference(g.Object, secret, cluster.Scheme); err != nil {
		return err
	}
	err := g.Gate(ctx)("create a join token that expires at "+token.Expires.UTC().Format(time.RFC3339), func() error { return g.Client.Create(ctx, secret) })
	if client.IgnoreAlreadyExists(err) != nil {
		return fault.New("TokenRefused", "creating a bootstrap token: %v", err)
	}
	return nil
}

func (g *group) seed(ctx context.Context) (jointoken.Seed, error) {
	if !apierrors.IsNotFound(g.Inputs.Get(ctx, seedKey, &corev1.Secret{})) {
		return jointoken.ReadSeed(ctx, g.Inputs)
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: seedKey.Namespace, Name: seedKey.Name, Labels: map[string]string{generatedLabel: "true"}},
		StringData: map[string]string{jointoken.SeedKey: rand.Text() + rand.Text()},
	}
	name := cluster.Describe(secret, seedKey)
	if err := g.Gate(ctx)("create "+name, func() error { return g.Client.Create(ctx, secret) }); client.IgnoreAlreadyExists(err) != nil {
		return "", fault.From(fmt.Errorf("creating %s: %w", name, err), "TokenRefused")
	}
	return jointoken.ReadSeed(ctx, g.Live)
}

// forgetTokens deletes our seed with the last group.
func (g *group) forgetTokens(ctx context.Context) error {
	delete(g.published, g.Object.Name)
	if g.remaining > 0 {
		return nil
	}
	var secret corev1.Secret
	if err := g.Live.Get(ctx, seedKey, &secret); err != nil || secret.Labels[generatedLabel] != "true" {
		return client.IgnoreNotFound(err)
	}
	return g.Gate(ctx)("delete "+cluster.Describe(&secret, seedKey), func() error {
		return client.IgnoreNotFound(g.Client.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID}))
	})
}
