package stateful

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/backup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// backupGrace is how much later than two intervals a backup may come. The alert allows as much.
const backupGrace = 10 * time.Minute

// Backups is what KeepBackups last found. The zero value says nothing.
type Backups struct {
	// Listed is true if the store answered. Last is then its newest good backup, or nil.
	Listed bool
	Last   *backup.Backup
	Err    error
}

// OpenStore returns the store of a group that has spec.backup.
func OpenStore(ctx context.Context, inputs cluster.Getter, cloud Provider, group *v1alpha1.StatefulNodeGroup) (backup.Store, error) {
	return cloud.BackupStore(group, cluster.ReadSecret(ctx, inputs, cluster.Namespace, group.Spec.Backup.S3.CredentialsSecretName))
}

// MayBackUp is true also while a restore waits for the admin to accept it, since a backup harms nothing.
func (o *Observation) MayBackUp() bool {
	return o.Group.Spec.Backup != nil && o.Group.DeletionTimestamp == nil && !o.Restoring && o.specIsValid() &&
		o.accepted().CheckOwnership() == nil
}

// AwaitsBackup tells whether an upgrade waits for a backup of this etcd that is later than last, which may be nil.
func (o *Observation) AwaitsBackup(last *backup.Backup) bool {
	return slices.ContainsFunc(append([]*v1alpha1.StatefulNodeGroup{o.Group}, o.Others...), func(masters *v1alpha1.StatefulNodeGroup) bool {
		upgrade := masters.Status.Upgrade
		return upgrade != nil && upgrade.Stage == v1alpha1.StageBackup && storesIn(masters, o.Group) &&
			(last == nil || last.Time.Before(upgrade.StartedAt.Time))
	})
}

// KeepBackups takes a backup if one is due, and then prunes. It can take long, so it runs beside the passes.
func (o *Observation) KeepBackups(ctx context.Context, gate provider.Gate, inputs cluster.Getter) Backups {
	store, err := OpenStore(ctx, inputs, o.provider, o.Group)
	if err != nil {
		return Backups{Err: err}
	}
	if o.etcdCA == "" {
		return Backups{Err: o.EtcdFault}
	}
	catalog, err := backup.List(ctx, store)
	if err != nil {
		return Backups{Err: err}
	}
	// Ignore a backup dated in the future. It would delay the next, and count as the backup before an upgrade.
	catalog.Good = slices.DeleteFunc(catalog.Good, func(b backup.Backup) bool { return b.Time.After(o.Now) })
	found := Backups{Listed: true, Last: catalog.Latest(backup.KeyID(o.etcdCA))}
	var cause backup.Cause
	switch {
	case o.AwaitsBackup(found.Last):
		cause = backup.Upgrade
	case len(catalog.Requests) > 0:
		cause = backup.Requested
	case found.Last == nil || o.Now.Sub(found.Last.Time) >= o.Group.Spec.Backup.Interval():
		cause = backup.Scheduled
	default:
		return found
	}
	if o.Etcd == nil {
		found.Err = o.EtcdFault
		return found
	}
	source := backup.Source{
		Client: o.etcdClient, Cluster: o.Etcd, CA: o.etcdCA, SomeSecret: cluster.Namespace + "/" + ClientSecretName(o.Group),
	}
	// Do not prune until a restore is accepted, since the restored spec may have an older retention.
	mayPrune := o.CheckOwnership() == nil
	found.Err = gate("back up etcd to "+store.Location(), func() error {
		taken, err := backup.Take(ctx, source, store, cause, o.Now)
		if err != nil {
			return err
		}
		found.Last = &taken
		for _, request := range catalog.Requests {
			if err := store.Delete(ctx, request); err != nil {
				return err
			}
		}
		if !mayPrune {
			return nil
		}
		if err := backup.Prune(ctx, store, taken, o.Group.Spec.Backup); err != nil {
			return fmt.Errorf("it was taken, but older ones are not pruned: %w", err)
		}
		return nil
	})
	return found
}

// backupStatus is the stored one until the store has answered.
func (o *Observation) backupStatus() *v1alpha1.BackupStatus {
	if o.Group.Spec.Backup == nil {
		return nil
	}
	status := o.Group.Status.Backup.DeepCopy()
	if status == nil {
		status = &v1alpha1.BackupStatus{Since: metav1.NewTime(o.Now.Truncate(time.Second))}
	}
	if o.Backups.Listed {
		status.Name, status.Time = "", nil
	}
	if last := o.Backups.Last; last != nil {
		status.Name, status.Time = last.Name(), new(metav1.NewTime(last.Time))
	}
	return status
}

func (o *Observation) checkBackups() (problems, warnings []*fault.Fault) {
	status := o.backupStatus()
	if status == nil {
		return nil, nil
	}
	if err := o.Backups.Err; err != nil {
		warnings = append(warnings, fault.New("BackupFailed", "the last attempt at a backup failed, and is repeated: %v", err))
	}
	since, state := status.Since.Time, "there has been no good backup since spec.backup was set at "
	if status.Time != nil {
		since, state = status.Time.Time, "the last good backup is from "
	}
	if o.Now.Sub(since) > 2*o.Group.Spec.Backup.Interval()+backupGrace {
		problems = append(problems, fault.New("BackupOverdue", "%s%s, and one is due every %v: see the warning BackupFailed, or "+
			"whether the operator runs", state, since.UTC().Format(time.RFC3339), o.Group.Spec.Backup.Interval()))
	}
	return problems, warnings
}

// storesIn tells whether the masters' data is in that group's etcd.
func storesIn(masters, store *v1alpha1.StatefulNodeGroup) bool {
	if masters.RunsEtcd() {
		return masters.Name == store.Name
	}
	return store.RunsEtcd() && slices.ContainsFunc(store.Status.Members, func(m v1alpha1.MemberStatus) bool {
		return slices.Contains(masters.Spec.ControlPlane.ExternalEtcdEndpoints, "https://"+m.Address+":2379")
	})
}
