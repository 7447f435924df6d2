package stateful

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/backup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// Order is a restore that is under way. It is kept in the cloud, where the members' machines find it, and where a command that
// was killed carries on from.
//
// Every member gets a blank volume and a new machine. One of them starts a new etcd cluster from the snapshot, and the others join it.
type Order struct {
	// ID is the time at which it was given.
	ID     string `json:"id"`
	Backup string `json:"backup"`
	// Founder is the name in etcd of the member that reads the snapshot.
	Founder string        `json:"founder"`
	Ticket  backup.Ticket `json:"ticket"`
	// Drill has masters run only etcd and the API server, so that nothing in the snapshot acts.
	Drill bool `json:"drill,omitempty"`
	// Record has the claim that the members get.
	Record string `json:"record,omitempty"`
}

var (
	errRestoring = fault.Invalid("Restoring", "a restore of this group has begun, so nothing else changes it: run `etcd restore` to its end")
	errDrill     = fault.Invalid("Drill", "these members hold a drill, which runs no operator and no worker: "+
		"delete them when you have seen enough")
)

// Restore takes the next steps, and says what it waits for. The observation is one without Nodes.
func Restore(ctx context.Context, gate provider.Gate, o *Observation, cloud Group, order *Order) (waits []string, err error) {
	waits, err = setAside(ctx, gate, o.Members, cloud, order)
	if err != nil || len(waits) > 0 {
		return waits, err
	}
	settings := Settings{Claim: provider.ParseRecord(order.Record).Claim, Restore: order}
	for _, m := range o.Members {
		settings.UserData = o.UserData[m.Name]
		complete, err := cloud.Ensure(ctx, gate, m.Name, settings)
		if err == nil && complete && m.Restoring && m.Instance != nil && m.Instance.Outdated {
			// Replace a machine that an earlier run launched, since the file has changed.
			err = cloud.Terminate(ctx, gate, m.Name)
		}
		if err := cmp.Or(err, asError(m.VolumeFailure)); err != nil {
			return nil, err
		}
		if stage := restoreStage(m, EtcdName(o.Group.Name, m.Name) == order.Founder); stage != "" {
			waits = append(waits, "member "+m.Name+" "+stage)
		}
	}
	return waits, nil
}

func asError(f *fault.Fault) error {
	if f == nil {
		return nil
	}
	return f
}

// setAside must end for all members before any starts afresh, so that old and restored members never run side by side.
func setAside(ctx context.Context, gate provider.Gate, members []Member, cloud Group, order *Order) (waits []string, err error) {
	for _, m := range members {
		done := m.RestoreID == order.ID && !m.Departing
		if m.Departing {
			done, err = cloud.Delete(ctx, gate, m.Name, RetireVolume)
		} else if !done {
			done, err = cloud.SetAside(ctx, gate, m.Name, order.ID)
		}
		if err != nil {
			return nil, err
		}
		if !done || m.Departing {
			waits = append(waits, fmt.Sprintf("the old machine of member %s is stopping", m.Name))
		}
	}
	return waits, nil
}

func restoreStage(m Member, founder bool) string {
	switch {
	case m.RestoreID == "":
		return "gets a blank volume"
	case !m.Restoring:
		return ""
	case m.LaunchFailure != nil:
		return "has no machine: " + m.LaunchFailure.Message
	case m.Instance == nil:
		return "has no machine yet"
	case !m.Attached:
		return "(" + m.Instance.ID + ") boots"
	case founder:
		return "(" + m.Instance.ID + ") reads the snapshot, and starts from it"
	}
	return "(" + m.Instance.ID + ") joins"
}

// IsDrill tells whether the members hold another cluster's snapshot.
func (o *Observation) IsDrill() bool {
	return slices.ContainsFunc(o.Members, func(m Member) bool { return m.Drill })
}

// StoredClaim returns the claim that the members have in the cloud.
func (o *Observation) StoredClaim() provider.Claim { return o.evidence().Stored }

// RestoreProblems would keep the members from starting afresh. What is wrong only with their volumes does not.
func (o *Observation) RestoreProblems() []*fault.Fault {
	return slices.DeleteFunc(withoutNil(append(slices.Clone(o.SpecProblems), o.CheckOwnership())...), func(problem *fault.Fault) bool {
		return slices.ContainsFunc(o.ofVolumes, func(f *fault.Fault) bool { return *f == *problem })
	})
}
