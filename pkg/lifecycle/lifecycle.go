// Package lifecycle creates, upgrades, restores and deletes whole clusters. It makes a foundation in the cloud, and leaves the rest to
// provision and the operator. The cloud has all its state, so each command can be killed and run again.
package lifecycle

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/install"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// unknownHost stands for an API that has no address yet. Nothing that reaches the cloud reads it.
const unknownHost = "unknown.invalid"

// Options are what all the commands take.
type Options struct {
	// Path is the Cluster's file.
	Path    string
	Connect provider.Connect
	// Out gets a line for each change and each new reason to wait, and Warnings one for each warning.
	Out, Warnings io.Writer
	// Pause is between two polls, and Timeout bounds all the waits together.
	Pause, Timeout time.Duration
	// Dial reaches the API server. It is nil but in a test.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// run is one command on one cluster.
type run struct {
	Options
	// subject starts each line, as in "Cluster prod".
	subject string
	// file and foundation are nil where the file has a StatefulNodeGroup and no Cluster.
	*file
	cloud      provider.Provider
	foundation provider.Foundation
	deadline   time.Time
	changes    int
}

// open reads the file and then the cloud.
func open(ctx context.Context, options Options) (r *run, err error) {
	r = &run{Options: options, deadline: time.Now().Add(options.Timeout)}
	r.file, err = readFile(options.Path)
	if err != nil {
		return nil, err
	}
	r.subject = "Cluster " + r.cluster.Name
	facts, err := install.Facts(ctx, r.installOptions(unknownHost))
	if err != nil {
		return nil, err
	}
	r.cloud, err = options.Connect(ctx, facts, cluster.Files{})
	if err != nil {
		return nil, err
	}
	clusters, ok := r.cloud.(provider.Clusters)
	if !ok {
		return nil, fault.Invalid("PlatformUnsupported", "platform %s has no Clusters", facts.Platform().Type)
	}
	r.foundation, err = clusters.Foundation(ctx, r.cluster)
	if err != nil {
		return nil, err
	}
	err = r.await(ctx, func() ([]string, error) { return nil, r.foundation.Observe(ctx) })
	r.groups.Masters.Spec.Backup = r.foundation.Backup()
	return r, err
}

func apiURL(host string) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(stateful.APIPort))
}

// adminAddress also returns the name to expect in the API server's certificate, if that is another. A cluster that came back
// from its kept volumes has only its former public name there.
func (r *run) adminAddress() (host, serverName string) {
	forNodes, forAdmin := r.foundation.API()
	if forAdmin == forNodes {
		return forAdmin, ""
	}
	return forAdmin, forNodes
}

func (r *run) installOptions(apiHost string) install.Options {
	spec := r.cluster.Spec
	options := install.Options{
		Platform: string(configv1.AWSPlatformType), Region: spec.AWS.Region, ClusterName: r.cluster.Name, APIServerURL: apiURL(apiHost),
		Image: string(spec.Operator.Image), CCMImage: string(spec.Images.CloudControllerManager),
	}
	if spec.Masters.Count == 1 {
		options.Topology = string(configv1.SingleReplicaTopologyMode)
	}
	if spec.Images.Autoscaler != "" {
		options.OtherImages = map[string]string{cluster.AutoscalerImageKey: string(spec.Images.Autoscaler)}
	}
	return options
}

func (r *run) say(format string, args ...any) {
	fmt.Fprintf(r.Out, "%s: %s\n", r.subject, fmt.Sprintf(format, args...))
}

func (r *run) warn(format string, args ...any) {
	fmt.Fprintf(r.Warnings, "warning: %s: %s\n", r.subject, fmt.Sprintf(format, args...))
}

// change is a provider.Gate.
func (r *run) change(description string, change func() error) error {
	if err := change(); err != nil {
		return err
	}
	r.changes++
	r.say("%s", description)
	return nil
}

// timeoutError has what was still awaited.
type timeoutError struct {
	after time.Duration
	waits []string
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("not finished after %v: run this again to carry on. It was waiting, because\n  %s", e.after,
		strings.Join(e.waits, "\n  "))
}

// await repeats step until that changes nothing and has nothing to wait for. It tells each reason to wait when it is new.
func (r *run) await(ctx context.Context, step func() (waits []string, err error)) error {
	for earlier := []string(nil); ; {
		before := r.changes
		waits, err := step()
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("interrupted: run this again to finish: %w", ctx.Err())
		case err != nil && !provider.Retryable(err):
			return err
		case err != nil:
			waits = []string{err.Error()}
		case len(waits) == 0 && r.changes == before:
			return nil
		}
		if time.Now().After(r.deadline) && len(waits) > 0 {
			return &timeoutError{r.Timeout, waits}
		} else if time.Now().After(r.deadline.Add(time.Minute)) {
			return &timeoutError{r.Timeout, []string{"something keeps undoing the changes above"}}
		}
		for _, wait := range waits {
			if !slices.Contains(earlier, wait) {
				r.say("waiting: %s", wait)
			}
		}
		earlier = waits
		select {
		case <-ctx.Done():
		case <-time.After(r.Pause):
		}
	}
}
