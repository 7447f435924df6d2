// Package jointoken derives the bootstrap tokens with which a group's machines run kubeadm join.
//
// A token is a function of one secret seed, the group's name and the time. So every replica, and provision,
// arrives at the same one, and the operator needs no right to read the Secrets of kube-system.
package jointoken

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

const (
	// SeedSecret is in cluster.Namespace, with the seed under SeedKey.
	SeedSecret, SeedKey = "node-group-token-seed", "seed"
	minSeedLength       = 26

	// Period is how long a token is put into new machines. It stays valid for as long again.
	Period = 12 * time.Hour

	// allGroups may read what kubeadm join needs. Unlike kubeadm's default group, nothing approves its requests.
	allGroups = "system:bootstrappers:clustercloud"
)

// UserGroup is the group that the bearers of one NodeGroup's tokens are in.
func UserGroup(nodeGroup string) string { return allGroups + ":" + nodeGroup }

// Seed is the secret that all tokens come from.
type Seed string

// ReadSeed returns the seed, or a fault that says how to make one.
func ReadSeed(ctx context.Context, from cluster.Getter) (Seed, error) {
	secret := cluster.ReadSecret(ctx, from, cluster.Namespace, SeedSecret)
	if problem := secret.Require("TokenSeedMissing", SeedKey); problem != nil {
		return "", problem
	}
	seed := strings.TrimSpace(secret.Data[SeedKey])
	if len(seed) < minSeedLength {
		return "", fault.Invalid("TokenSeedMissing", "%s: %s must be at least %d random characters", secret.Name, SeedKey, minSeedLength)
	}
	return Seed(seed), nil
}

// Token is a bootstrap token of one NodeGroup.
type Token struct {
	ID      string
	Expires time.Time

	secret, nodeGroup string
}

// Token returns the token that is given to the group's new machines at that time.
func (s Seed) Token(nodeGroup string, now time.Time) Token {
	start := now.Truncate(Period)
	mac := hmac.New(sha256.New, []byte(s))
	fmt.Fprintf(mac, "%s/%d", nodeGroup, start.Unix())
	text := strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil)))
	return Token{ID: text[:6], secret: text[6:22], nodeGroup: nodeGroup, Expires: start.Add(2 * Period)}
}

// Reveal returns the token as kubeadm takes it.
func (t Token) Reveal() string { return t.ID + "." + t.secret }

// Secret returns what makes the API server accept the token.
func (t Token) Secret() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + t.ID},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"description":                    "Joins the machines of NodeGroup " + t.nodeGroup,
			"token-id":                       t.ID,
			"token-secret":                   t.secret,
			"expiration":                     t.Expires.UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true",
			"auth-extra-groups":              allGroups + "," + UserGroup(t.nodeGroup),
		},
	}
}
