package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// DeleteOptions say what Delete may do.
type DeleteOptions struct {
	// Data deletes etcd's volumes and the keys too.
	Data bool
	// Confirm is called once the list is printed, and before any change. An error stops the deletion.
	Confirm func(clusterName string) error
}

// Delete needs no API server, and drains nothing.
func Delete(ctx context.Context, options Options, how DeleteOptions) error {
	r, err := open(ctx, options)
	if err != nil {
		return err
	}
	var doomed, held, kept []provider.Remnant
	observe := func() error {
		all, err := r.foundation.Remains(ctx)
		doomed, held, kept = nil, nil, nil
		for _, remnant := range all {
			switch {
			case remnant.Kind == provider.Data && !how.Data:
				kept = append(kept, remnant)
			case remnant.HeldBy != "":
				remnant.Name += ", which is held by " + remnant.HeldBy
				held = append(held, remnant)
			default:
				doomed = append(doomed, remnant)
			}
		}
		return err
	}
	if err := r.await(ctx, func() ([]string, error) { return nil, observe() }); err != nil {
		return err
	}
	if len(held) > 0 {
		r.list("this cannot be deleted yet:", held)
	}
	if len(doomed)+len(held) == 0 {
		r.say("nothing to delete in %s", r.cloud.Region())
	} else if len(doomed) > 0 {
		r.list("this will be deleted in "+r.cloud.Region()+", with no drain:", doomed)
		if err := how.Confirm(r.cluster.Name); err != nil {
			return err
		}
		r.deadline = time.Now().Add(r.Timeout)
		err := r.await(ctx, func() ([]string, error) {
			if err := r.foundation.Observe(ctx); err != nil {
				return nil, err
			}
			if err := observe(); err != nil {
				return nil, err
			}
			return r.deleteNext(ctx, doomed)
		})
		if err != nil {
			return err
		}
		if len(held) == 0 {
			r.say("deleted")
		}
	}
	if len(kept) > 0 {
		r.list("this is kept, for `cluster create` to carry on from or --delete-data to destroy:", kept)
	}
	var left []error
	for _, remnant := range held {
		left = append(left, fmt.Errorf("what is left is %s: remove that, which is not the cluster's, and run this again", remnant.Name))
	}
	return errors.Join(left...)
}

func (r *run) list(heading string, remains []provider.Remnant) {
	r.say("%s", heading)
	for _, remnant := range remains {
		fmt.Fprintln(r.Out, "  "+remnant.Name)
	}
}

// deleteNext goes on from the machines only in a pass that finds none, and stops at the first thing that does not go.
func (r *run) deleteNext(ctx context.Context, doomed []provider.Remnant) (waits []string, _ error) {
	machines := slices.DeleteFunc(slices.Clone(doomed), func(remnant provider.Remnant) bool { return remnant.Kind != provider.Machines })
	if len(machines) > 0 {
		doomed = machines
	}
	for _, remnant := range doomed {
		if remnant.Delete == nil {
			waits = append(waits, remnant.Name+" is on its way out")
		} else if err := r.change("delete "+remnant.Name, func() error { return remnant.Delete(ctx) }); err != nil {
			return nil, fmt.Errorf("deleting %s: %w", remnant.Name, err)
		}
	}
	return waits, nil
}
