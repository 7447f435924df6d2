package backup

import (
	"cmp"
	"context"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
)

const (
	day = 24 * time.Hour
	// abandonedAfter is far longer than any backup takes.
	abandonedAfter = day
)

// expired takes backups with the newest last. It counts days back from that one, so nothing expires while backups fail.
func expired(backups []Backup, settings *v1alpha1.BackupSettings) (gone []Backup) {
	latest, days := int(cmp.Or(settings.KeepLatest, 24)), time.Duration(cmp.Or(settings.KeepDays, 14))*day
	for i, b := range backups[:max(0, len(backups)-latest)] {
		recent := backups[len(backups)-1].Time.Sub(b.Time) < days
		lastOfItsDay := !b.Time.Truncate(day).Equal(backups[i+1].Time.Truncate(day))
		if !recent || b.Cause == Scheduled && !lastOfItsDay {
			gone = append(gone, b)
		}
	}
	return gone
}

// Prune follows a backup that has just been taken. It deletes only what has that one's key and is older.
func Prune(ctx context.Context, store Store, taken Backup, settings *v1alpha1.BackupSettings) error {
	catalog, err := List(ctx, store)
	if err != nil {
		return err
	}
	var earlier []Backup
	for _, b := range catalog.For(taken.KeyID) {
		// A backup dated in the future must not make the others seem old.
		if b.Time.Before(taken.Time) {
			earlier = append(earlier, b)
		}
	}
	var doomed []string
	for _, b := range expired(append(earlier, taken), settings) {
		doomed = append(doomed, b.Name()+manifestSuffix, b.Name()+snapshotSuffix)
	}
	abandoned := func(b Backup) bool { return b.KeyID == taken.KeyID && taken.Time.Sub(b.Time) > abandonedAfter }
	for name, b := range catalog.halves {
		if abandoned(b) {
			doomed = append(doomed, name)
		}
	}
	for _, name := range doomed {
		if err := store.Delete(ctx, name); err != nil {
			return err
		}
	}
	uploads, err := store.Unfinished(ctx)
	for _, upload := range uploads {
		if b, ours := parse(upload.Name, snapshotSuffix); ours && abandoned(b) {
			err = cmp.Or(err, store.Abort(ctx, upload))
		}
	}
	return err
}
