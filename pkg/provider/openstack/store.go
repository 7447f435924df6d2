package openstack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// A ledger is in a Secret, since it holds user data. No group's name has a dot, so the prefix is ours alone.
const (
	ledgerPrefix, ledgerKey                   = "node-group.", "ledger.json"
	ledgerType              corev1.SecretType = "clustercloud.io/ledger"
)

// lastWrite is a ledger as we last wrote it, which a cache may not show yet.
type lastWrite struct {
	sync.Mutex
	written *corev1.Secret
}

func (c *Client) lockLastWrite(group *v1alpha1.NodeGroup) *lastWrite {
	entry, _ := c.lastWrites.LoadOrStore(group.Name, &lastWrite{})
	s := entry.(*lastWrite)
	s.Lock()
	return s
}

// storedLedger is a ledger and where it came from.
type storedLedger struct {
	ledger
	secret *corev1.Secret
	// exists is false for a new ledger, and inCluster also for one whose Secret was deleted since we wrote it.
	exists, inCluster bool
}

func (c *Client) loadLedger(ctx context.Context, group *v1alpha1.NodeGroup) (*storedLedger, error) {
	s := c.lockLastWrite(group)
	defer s.Unlock()
	return c.load(ctx, group, s)
}

func (c *Client) load(ctx context.Context, group *v1alpha1.NodeGroup, s *lastWrite) (*storedLedger, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: ledgerPrefix + group.Name}, Type: ledgerType}
	key := client.ObjectKeyFromObject(secret)
	name := cluster.Describe(secret, key)
	err := c.from.Get(ctx, key, secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, fault.From(fmt.Errorf("reading %s: %w", name, err), "ReadFailed")
	}
	stored := &storedLedger{secret: secret, inCluster: err == nil}
	if s.written != nil {
		// Without a cluster's versions, there is nothing newer than our own.
		if order, err := resourceversion.CompareResourceVersion(s.written.ResourceVersion, secret.ResourceVersion); err != nil || order > 0 {
			stored.secret = s.written.DeepCopy()
		}
	}
	if stored.secret.Type != ledgerType {
		return nil, fault.Invalid("NameTaken", "%s is not the operator's, which needs that name for the group: rename either", name)
	}
	if text, found := stored.secret.Data[ledgerKey]; found {
		if json.Unmarshal(text, &stored.ledger) != nil {
			return nil, fault.Invalid("LedgerDamaged", "%s does not parse: delete it, and it is made again from the servers", name)
		}
		stored.exists = stored.Object == group.UID
	}
	if !stored.exists {
		stored.ledger = ledger{Object: group.UID}
		if c.Operator != nil {
			// Counting from 0 after a lost ledger would give a new server the name, and so the Node, of a deleted one.
			stored.Launches = rand.IntN(1 << 30)
		}
	}
	return stored, nil
}

// updateLedger changes the latest ledger, and returns it. The write is guarded by the Secret's version, so a replica
// that has missed another's change can launch and delete nothing.
func (c *Client) updateLedger(ctx context.Context, group *v1alpha1.NodeGroup, change func(*ledger) error) (*ledger, error) {
	s := c.lockLastWrite(group)
	defer s.Unlock()
	stored, err := c.load(ctx, group, s)
	if err == nil {
		err = change(&stored.ledger)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(stored.ledger)
	if err != nil || stored.inCluster && bytes.Equal(text, stored.secret.Data[ledgerKey]) {
		return &stored.ledger, err
	}
	secret := stored.secret
	secret.Data = map[string][]byte{ledgerKey: text}
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup", Name: group.Name,
		UID: group.UID}}
	if err := c.write(ctx, secret); err != nil {
		return nil, err
	}
	s.written = secret
	return &stored.ledger, nil
}

func (c *Client) write(ctx context.Context, secret *corev1.Secret) (err error) {
	if c.Operator == nil {
		secret.ResourceVersion = ""
		return nil
	}
	if secret.ResourceVersion != "" {
		secret.UID = "" // With one, a Secret that is gone gives a conflict.
		err = c.Operator.Update(ctx, secret)
	}
	if secret.ResourceVersion == "" || apierrors.IsNotFound(err) {
		secret.ResourceVersion = ""
		err = c.Operator.Create(ctx, secret)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return changedMeanwhile()
	} else if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	return nil
}

func (c *Client) deleteLedger(ctx context.Context, group *v1alpha1.NodeGroup) error {
	s := c.lockLastWrite(group)
	defer s.Unlock()
	stored, err := c.load(ctx, group, s)
	if err == nil && c.Operator != nil && stored.exists {
		err = client.IgnoreNotFound(c.Operator.Delete(ctx, stored.secret))
	}
	if err == nil {
		s.written = nil
	}
	return err
}

func changedMeanwhile() error {
	return fault.New(provider.ReasonCloudCatchingUp, "the group has changed since it was read")
}
