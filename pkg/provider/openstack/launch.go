package openstack

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// answerTicks is how long a request whose outcome is unknown holds its place. Nova lists a server as soon as it has
	// taken the request, so this need only outlast the call.
	answerTicks = 12
	// launchesPerPass lets the pass get on to the Nodes of those that came first.
	launchesPerPass = 10
)

// unanswered tells whether the machine was asked for so long ago that it will not come.
func (m machine) unanswered(now time.Time, tick time.Duration) bool {
	return m.ID == "" && now.Sub(m.AskedAt) >= answerTicks*tick
}

// wanted is the capacity, but for what the spec no longer allows and the engine is about to give up.
func (g *group) wanted(l *ledger) int32 {
	if g.spec.DeletionTimestamp != nil {
		return 0
	}
	_, most := g.spec.Bounds()
	return min(l.Capacity, most)
}

func (l *ledger) dropUnneededRequests(wanted int32, now time.Time, tick time.Duration) {
	spare := l.count(machine.counts) - wanted
	l.Machines = slices.DeleteFunc(l.Machines, func(m machine) bool {
		if spare <= 0 || !m.unanswered(now, tick) {
			return false
		}
		spare--
		return true
	})
}

// request enters the next machine to launch, if there is one. One that went unanswered is asked for again under its name,
// so that a second server shows as such.
func (g *group) request(l *ledger, now time.Time) (_ machine, due bool) {
	open := l.openZones(now, g.Tick)
	i := slices.IndexFunc(l.Machines, func(m machine) bool { return m.unanswered(g.seen.now, g.Tick) })
	if len(open) == 0 || l.template(l.Revision) == nil || i < 0 && l.count(machine.counts) >= g.wanted(l) {
		return machine{}, false
	}
	var name string
	if i >= 0 {
		name = l.Machines[i].Name
		l.Machines = slices.Delete(l.Machines, i, i+1)
	}
	for ; name == "" || slices.ContainsFunc(l.Machines, func(m machine) bool { return m.Name == name }); l.Launches++ {
		// The name is also the host's and the Node's, so it has at most 63 characters. Two runs of provision derive the same one.
		name = fmt.Sprintf("%.54s-%.8s", hostName(g.state.CloudName), cluster.Digest(fmt.Sprint(g.owner, l.Object, l.Revision, l.Launches)))
	}
	m := machine{Name: name, Zone: l.nextZone(open), AskedAt: now}
	l.Machines = append(l.Machines, m)
	return m, true
}

// launchMissing enters a refusal in the ledger and returns none: the group then backs off, and its status says why.
func (g *group) launchMissing(ctx context.Context, gate provider.Gate, draft *ledger, renewToken func([]byte) []byte) error {
	serverGroup := ""
	for range launchesPerPass {
		now := g.Clock.Now()
		planned, due := g.request(draft, now)
		if !due {
			return nil
		}
		t := *draft.template(draft.Revision)
		if renewToken != nil {
			t.UserData = renewToken(t.UserData)
		}
		var err error
		if serverGroup == "" && t.Spec.ServerGroupPolicy != "" {
			serverGroup, err = g.keepServerGroup(ctx, gate, t.Spec.ServerGroupPolicy)
		}
		if err == nil {
			err = gate(strings.TrimSuffix(fmt.Sprintf("create server %s in %s", planned.Name, planned.Zone), " in "), func() error {
				return g.launch(ctx, planned, t, serverGroup)
			})
		}
		if err != nil {
			return g.noteRefusal(ctx, planned, err)
		}
	}
	return nil
}

func (g *group) launch(ctx context.Context, planned machine, t template, serverGroup string) error {
	l, err := g.update(ctx, func(l *ledger) error {
		if m, _ := g.request(l, planned.AskedAt); m != planned {
			return changedMeanwhile()
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = g.change(ctx, "compute:CreateServer", func(ctx context.Context, nova *service) error {
		return servers.Create(ctx, nova, g.createOptions(planned, t, l.claim()), servers.SchedulerHintOpts{Group: serverGroup}).Err
	})
	if err != nil && didNothing(err) {
		_, _ = g.update(ctx, func(l *ledger) error {
			l.Machines = slices.DeleteFunc(l.Machines, func(m machine) bool { return m.Name == planned.Name && m.ID == "" })
			return nil
		}) // Otherwise the request holds its place for a while.
	}
	return err
}

func (g *group) noteRefusal(ctx context.Context, m machine, err error) error {
	refusal := fault.From(err, "")
	if refusal.Reason != reasonQuota && !provider.Refused(err) {
		return err
	}
	if !strings.Contains(refusal.Message, "availability zone") {
		m.Zone = everywhere
	}
	_, err = g.update(ctx, func(l *ledger) error {
		l.fail(m, refusal.Message, g.Clock.Now())
		return nil
	})
	return err
}

func (g *group) createOptions(m machine, t template, claim provider.Claim) servers.CreateOptsBuilder {
	spec := t.Spec
	options := servers.CreateOpts{
		Name: m.Name, AvailabilityZone: m.Zone, ImageRef: spec.Image, FlavorRef: spec.Flavor, SecurityGroups: spec.SecurityGroups,
		// gophercloud would leave as it is a text that happens to be base64.
		UserData: base64.StdEncoding.AppendEncode(nil, t.UserData),
		Tags:     []string{g.owner.tag()},
		Metadata: map[string]string{
			ownerKey: string(g.owner), revisionKey: t.Revision, imageKey: spec.Image, versionKey: strconv.Itoa(t.UserDataVersion),
			launchKey: m.Name, recordKey: provider.Record{Claim: claim}.String(),
		},
	}
	for key, value := range spec.Metadata {
		options.Metadata[key] = string(value)
	}
	if !g.facts.Standalone {
		// openshift-install destroy finds a cluster's servers by this.
		options.Metadata["openshiftClusterID"] = g.clusterName(g.spec)
	}
	var networks []servers.Network
	for _, id := range spec.Networks {
		networks = append(networks, servers.Network{UUID: id})
	}
	options.Networks = networks
	if spec.ConfigDrive {
		options.ConfigDrive = &spec.ConfigDrive
	}
	if root := spec.RootVolume; root != nil {
		options.ImageRef, options.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: spec.Image, DestinationType: servers.DestinationVolume,
			VolumeSize: int(root.SizeGiB), VolumeType: root.Type, DeleteOnTermination: true,
		}}
	}
	return keypairs.CreateOptsExt{CreateOptsBuilder: options, KeyName: spec.KeyPair}
}
