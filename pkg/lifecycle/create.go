package lifecycle

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/install"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/jointoken"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provision"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

// seedKey is stored with the keys, so that every run gives the workers the same join tokens.
const seedKey = "join-token-seed"

var storedKeys = append(slices.Clone(pki.Shared), seedKey)

// CreateOptions say how far Create goes.
type CreateOptions struct {
	// Version is this program's, whose release the cluster gets.
	Version string
	// DryRun only prints what would change. Without Wait, Create returns once the cloud's objects exist.
	DryRun, Wait bool
	// Releases reaches the release's checksums. It is nil but in a test.
	Releases http.RoundTripper
}

// creation is one run of Create.
type creation struct {
	*run
	CreateOptions
	// adopted is true if the operator had claimed the masters when this run began. From then on the cluster's objects
	// count, and not the file's.
	adopted bool
	keys    pki.Keys
	facts   *cluster.Facts
}

// Create checks everything before it changes anything.
func Create(ctx context.Context, options Options, how CreateOptions) error {
	r, err := open(ctx, options)
	if err != nil {
		return err
	}
	c := &creation{run: r, CreateOptions: how}
	if err := c.await(ctx, func() ([]string, error) { return nil, c.check(ctx) }); err != nil {
		return err
	}
	if c.DryRun {
		return c.forecast(ctx)
	}
	if err := c.await(ctx, func() ([]string, error) { return c.layFoundation(ctx) }); err != nil {
		return err
	}
	if err := c.makeGroups(ctx); err != nil {
		return err
	}
	if !c.Wait {
		c.conclude("the cloud's objects exist: run this again without --wait=false to finish")
		return nil
	}
	if err := c.bringUp(ctx); err != nil {
		return err
	}
	if c.cluster.Spec.Network.Plugin == v1alpha1.PluginNone {
		c.say("no Node is Ready without a network plugin, which is yours to install")
	}
	_, host := c.foundation.API()
	c.conclude("up at " + apiURL(host) + ": `cluster kubeconfig` gives access")
	return nil
}

func (c *creation) conclude(state string) {
	if c.changes == 0 {
		c.say("nothing to change")
	}
	c.say("%s", state)
}

// check passes over the problems with those reasons.
func (c *creation) check(ctx context.Context, excused ...string) error {
	problems := slices.Concat(c.file.check(), c.checkSources())
	survey, err := c.foundation.Check(ctx, c.groups, storedKeys)
	if err != nil && provider.Retryable(err) {
		return err
	} else if err != nil {
		problems = append(problems, err)
	}
	for _, problem := range survey.Problems {
		if !slices.Contains(excused, problem.Reason) {
			problems = append(problems, problem)
		}
	}
	if survey.Architecture != "" {
		c.groups.Masters.Spec.Binary, err = c.binary(ctx, survey.Architecture)
		if err != nil {
			problems = append(problems, err)
		}
	}
	for i, problem := range problems {
		problems[i] = fmt.Errorf("%s: Cluster %s: %w", c.Path, c.cluster.Name, problem)
	}
	for _, warning := range survey.Warnings {
		c.warn("%s", warning.Message)
	}
	c.adopted = survey.Adopted
	return errors.Join(problems...)
}

// layFoundation looks again after a pass with changes, so the groups are made only once the cloud lists all that they need.
func (c *creation) layFoundation(ctx context.Context) (waits []string, _ error) {
	if c.keys != nil {
		if err := c.foundation.Observe(ctx); err != nil {
			return nil, err
		}
	}
	before := c.changes
	err := c.ensureFoundation(ctx, c.change)
	if c.changes == before && !c.foundation.ListsKeys(storedKeys...) {
		waits = []string{"the cloud does not list all the keys yet"}
	}
	return waits, err
}

// checkPairs refuses what was derived from a private key that is gone, since a new one would not match it.
func checkPairs(keys pki.Keys) error {
	var problems []error
	for _, name := range pki.Shared {
		if private := strings.TrimSuffix(name, path.Ext(name)) + ".key"; keys[name] != "" && keys[private] == "" {
			problems = append(problems, fault.Invalid("KeysMissing", "the cluster's stored keys have %s without %s: put that back, "+
				"or destroy the rest with `cluster delete --delete-data`", name, private))
		}
	}
	return errors.Join(problems...)
}

func (c *creation) ensureFoundation(ctx context.Context, gate provider.Gate) error {
	keys, err := c.foundation.ReadKeys(ctx, storedKeys...)
	if err != nil {
		return err
	}
	if err := checkPairs(keys); err != nil {
		return err
	}
	c.keys = keys
	if err := c.foundation.Ensure(ctx, gate, c.groups); err != nil {
		return err
	}
	for _, name := range storedKeys {
		if c.keys[name] != "" {
			continue
		}
		value := []byte(rand.Text() + rand.Text())
		if name != seedKey {
			value, err = c.keys.Make(name)
			if err != nil {
				return err
			}
		}
		c.keys[name] = string(value)
		if err := c.foundation.StoreKey(ctx, gate, name, string(value)); err != nil {
			return err
		}
	}
	return nil
}

// forecast can ask provision only once the foundation exists.
func (c *creation) forecast(ctx context.Context) error {
	err := c.ensureFoundation(ctx, func(description string, _ func() error) error {
		return c.change("would "+description, func() error { return nil })
	})
	if err != nil {
		return err
	}
	if c.changes == 0 {
		err = c.makeGroups(ctx)
	} else if !c.adopted {
		masters := c.groups.Masters.Spec
		fmt.Fprintf(c.Out, "StatefulNodeGroup %s: would have %d masters of type %s, each with a fixed address and a volume of %d GiB\n",
			mastersName, len(masters.Members), masters.AWS.InstanceTypes[0], masters.Volume.SizeGiB)
		for _, group := range c.groups.Workers {
			least, most := group.Bounds()
			fmt.Fprintf(c.Out, "NodeGroup %s: would have %d to %d workers\n", group.Name, least, most)
		}
	}
	if err != nil {
		return err
	}
	if c.Wait {
		c.say("would install what the cluster lacks of the operator, the network plugin and the groups, and wait for the Nodes")
	}
	fmt.Fprintln(c.Out, "dry run: nothing was changed")
	return nil
}

// equip completes the groups, and returns them with all that they read.
func (c *creation) equip(ctx context.Context) (_ cluster.Files, err error) {
	c.foundation.Equip(c.groups)
	forNodes, forAdmin := c.foundation.API()
	if settings := c.groups.Masters.Spec.ControlPlane; forAdmin != forNodes &&
		!slices.Contains(settings.CertSANs, strings.ToLower(forAdmin)) {
		settings.CertSANs = append(settings.CertSANs, strings.ToLower(forAdmin))
	}
	c.facts, err = install.Facts(ctx, c.installOptions(forNodes))
	if err != nil {
		return nil, err
	}
	rootCA := render.ConfigMap(cluster.Namespace, cluster.RootCA, cluster.Data{cluster.RootCAKey: c.keys["ca.crt"]})
	return asFiles(c.Path, slices.Concat([]client.Object{rootCA, c.seed()}, c.others, c.groupObjects()))
}

// makeGroups provisions the groups, unless they are the operator's by now.
func (c *creation) makeGroups(ctx context.Context) error {
	files, err := c.equip(ctx)
	if err != nil || c.adopted {
		return err
	}
	changes, err := provision.Converge(ctx, provision.Options{
		Files: files, Facts: c.facts, DryRun: c.DryRun, Out: c.Out, Warnings: c.Warnings, Pause: c.Pause,
		Connect: func(context.Context, *cluster.Facts, cluster.Getter) (provider.Provider, error) { return c.cloud, nil },
	})
	c.changes += changes
	return err
}

func (c *creation) seed() *corev1.Secret {
	return render.Secret(jointoken.SeedSecret, cluster.Data{jointoken.SeedKey: c.keys[seedKey]})
}

func (c *creation) groupObjects() []client.Object {
	objects := []client.Object{c.groups.Masters}
	for _, group := range c.groups.Workers {
		objects = append(objects, group)
	}
	return objects
}

func asFiles(source string, objects []client.Object) (files cluster.Files, _ error) {
	for _, object := range objects {
		kind, kindErr := apiutil.GVKForObject(object, cluster.Scheme)
		text, textErr := json.Marshal(object)
		if err := errors.Join(kindErr, textErr); err != nil {
			return nil, err
		}
		files = append(files, cluster.Document{Path: source, Group: kind.Group, Kind: kind.Kind, Key: client.ObjectKeyFromObject(object),
			JSON: text})
	}
	return files, nil
}
