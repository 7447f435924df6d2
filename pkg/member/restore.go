package member

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	// downloadTimeout ends an attempt that hangs.
	downloadTimeout = time.Hour
	// restoreSnapshotCount has the founder's etcd cut its log within seconds. It costs little for the rest of that machine's life.
	restoreSnapshotCount = 1000
)

// restoreSnapshot gives the founder of a restore its database, and reports whether this member is about to start from that.
// etcd has no log yet, so it starts a new cluster, on what the database has.
func (m *Machine) restoreSnapshot(ctx context.Context, assigned *stateful.Assignment, pki keys) (founds bool, _ error) {
	if assigned.RestoreID == "" || m.hasEtcdData() {
		return false, nil
	}
	database := m.path(m.DataDir, "member", "snap", "db")
	err := m.await(ctx, func() error {
		// Read the order for each attempt, since another run of `etcd restore` renews its link.
		order, err := m.Cloud.Order(ctx, assigned)
		if err != nil {
			return err
		} else if order.ID != assigned.RestoreID {
			return fault.New("OrderReplaced", "this volume is of restore %s, and restore %s has begun since", assigned.RestoreID, order.ID)
		}
		if order.Founder != assigned.Name {
			return m.awaitRestored(ctx, order.Founder)
		}
		// Once others have served, this volume is a second one, and must not start a second cluster.
		founds = len(assigned.Restored) == 0
		if _, err := os.Stat(database); err == nil || !founds {
			return nil
		}
		m.say("restoring backup %s", order.Backup)
		limited, cancel := context.WithTimeout(ctx, downloadTimeout)
		defer cancel()
		err = order.Ticket.Redeem(limited, http.DefaultClient, pki["etcd/ca.key"], func(snapshot io.Reader) error {
			return m.writeDatabase(snapshot, database)
		})
		if err != nil {
			return fmt.Errorf("reading backup %s: %w. If its link has expired, run `etcd restore` again", order.Backup, err)
		}
		return nil
	})
	return founds, err
}

// awaitRestored fails until the founder has served, and so has cut its log.
func (m *Machine) awaitRestored(ctx context.Context, founder string) error {
	fresh, err := m.Cloud.Claim(ctx)
	if err == nil && !slices.Contains(fresh.Restored, founder) {
		return fmt.Errorf("%s has not started from the snapshot yet", founder)
	}
	return err
}

// checkRestored is for a healthy member of a restore. A member that joined before the founder had cut its log would
// replay that log on an empty database, and look as healthy.
func (m *Machine) checkRestored(ctx context.Context, client *etcd.Client, cluster *etcd.Cluster) error {
	if cluster.Revision < etcd.LeastBump {
		return fault.Invalid("NotRestored", "this member's etcd does not have the snapshot's data: run `etcd restore` with another --backup")
	}
	for len(cluster.Members) == 1 && !m.hasFile("member/snap/*.snap") {
		if err := client.Advance(ctx, cluster, restoreSnapshotCount/10); err != nil {
			return err
		}
	}
	return nil
}

// writeDatabase also saves the snapshot's own config of kubeadm, since no API server can serve that yet.
func (m *Machine) writeDatabase(snapshot io.Reader, database string) error {
	staged, sources := m.path(m.DataDir, "restoring.db"), []kubeadm.Source{kubeadm.Cluster, kubeadm.Kubelet}
	keyOf := func(source kubeadm.Source) string { return "/registry/configmaps/" + source.Name().String() }
	values, err := etcd.Restore(snapshot, staged, time.Now(), keyOf(sources[0]), keyOf(sources[1]))
	if err != nil {
		return err
	}
	var documents []string
	for i, value := range values {
		var holder corev1.ConfigMap
		// Skip a ConfigMap that is missing, or that the API servers have encrypted.
		if _, _, err := serializer.NewCodecFactory(cluster.Scheme).UniversalDeserializer().Decode(value, nil, &holder); err == nil {
			documents = append(documents, holder.Data[sources[i].Key])
		}
	}
	if len(documents) == len(sources) {
		if err := m.write(path.Join(m.DataDir, savedSettings), strings.Join(documents, kubeadm.Separator)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(database), 0o700); err != nil {
		return err
	}
	return renameDurably(staged, database)
}

// restoreSettings replace those of the user data. The token gives the restored cluster an ID that no earlier one has, so that
// none of their members is let in.
func (b bootstrap) restoreSettings() [][2]string {
	if b.restoreID == "" {
		return nil
	}
	return [][2]string{{"initial-cluster-token", "restore-" + b.restoreID}, {"snapshot-count", strconv.Itoa(restoreSnapshotCount)}}
}

func (m *Machine) markRestored(ctx context.Context, assigned *stateful.Assignment) error {
	if assigned.RestoreID == "" {
		return nil
	}
	return m.await(ctx, func() error { return m.Cloud.MarkRestored(ctx, assigned) })
}
