package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// outdate makes the next Observe read the group anew.
func (g *nodeGroup) outdate() { g.client.readings.outdate(g.spec.Name) }

func (g *nodeGroup) Apply(ctx context.Context, gate provider.Gate, settings provider.Settings) error {
	changed := false
	watched := func(description string, change func() error) error {
		changed = true
		return gate(description, change)
	}
	g.departing = settings.Departing
	// Keep the detached machines serving first, even if the rest fails, since they have traffic.
	servingErr := g.keepServing(ctx, watched, without(g.detached, g.departing))
	err := cmp.Or(g.apply(ctx, watched, settings), servingErr)
	if changed || err != nil {
		g.outdate()
	}
	if _, refused := errors.AsType[provider.SpecRefusedError](err); err == nil || refused {
		// AWS raises the capacity to the minimum.
		g.capacity = max(g.capacity, settings.Min)
	}
	return err
}

func (g *nodeGroup) apply(ctx context.Context, gate provider.Gate, settings provider.Settings) error {
	if g.external || settings.UserData == nil {
		return g.applyAllButSpec(ctx, gate, settings)
	}
	err := g.applySpec(ctx, gate, settings)
	if provider.Refused(err) {
		g.client.answers.forget(g.owner)
	}
	// Some mistakes, such as a kind of key pair that the image does not take, show only when AWS refuses them.
	if g.observed == nil || !provider.Refused(err) {
		return err
	}
	settings.UserData = nil
	if other := cmp.Or(g.readInUse(ctx), g.applyAllButSpec(ctx, gate, settings)); other != nil {
		return err
	}
	return provider.SpecRefused(err)
}

func (g *nodeGroup) applySpec(ctx context.Context, gate provider.Gate, settings provider.Settings) error {
	version, err := g.versionToLaunch(ctx, gate, settings)
	if err != nil {
		return err
	}
	b := g.inZones(settings.Zones)
	if settings.Fallback != nil {
		g.followFallback(b, settings.Fallback.Like)
	}
	applied := &launchPolicy{b, version, b.share}
	b.share = g.nextShare(applied.wanted, max(g.capacity, settings.Min), nil)
	if err := g.dropAttachments(ctx, gate); err != nil {
		return err
	}
	size := bounds{settings.Min, settings.Max}
	if err := g.client.ensureScalingGroup(ctx, gate, g.inventory, b, version, size, g.wantedTags(settings)); err != nil {
		return err
	}
	g.applied = applied
	attached := cmp.Or(g.observed, &asgtypes.AutoScalingGroup{}).TargetGroupARNs
	return g.client.attachTargetGroups(ctx, gate, g.name, without(g.targetGroupARNs, attached))
}

func (g *nodeGroup) applyAllButSpec(ctx context.Context, gate provider.Gate, settings provider.Settings) error {
	if g.observed == nil {
		return nil
	}
	if err := g.keepLaunching(ctx, gate, settings.RenewToken); err != nil {
		return err
	}
	if err := g.client.setTags(ctx, gate, g.observed, g.wantedTags(settings)); err != nil {
		return err
	}
	size := bounds{settings.Min, settings.Max}
	if !g.external {
		size.max = max(size.max, shareOf(g.observed).base) // AWS refuses less.
	}
	return g.client.setBounds(ctx, gate, g.observed, size)
}

// versionToLaunch is the spec's, unless an earlier revision is asked for and the template still has it.
func (g *nodeGroup) versionToLaunch(ctx context.Context, gate provider.Gate, settings provider.Settings) (templateVersion, error) {
	if fallback := settings.Fallback; fallback != nil && fallback.Revision != g.state.Revision {
		earlier, err := g.findVersion(ctx, func(v earlierVersion) bool { return v.revision == fallback.Revision })
		if err != nil {
			return templateVersion{}, err
		}
		if earlier != nil {
			return g.withCurrentToken(ctx, gate, earlier, settings.RenewToken)
		}
	}
	return g.client.ensureTemplate(ctx, gate, g.inventory, g.blueprint, settings.UserData)
}

// inZones returns the blueprint with only the subnets of those zones, or with all for none.
func (g *nodeGroup) inZones(zones []string) *blueprint {
	narrowed := *g.blueprint
	narrowed.subnetIDs = slices.DeleteFunc(slices.Clone(g.subnetIDs), func(id string) bool {
		return len(zones) > 0 && !slices.Contains(zones, aws.ToString(g.inventory.subnets[id].AvailabilityZone))
	})
	return &narrowed
}

func (g *nodeGroup) Resize(ctx context.Context, gate provider.Gate, capacity int32) error {
	defer g.outdate()
	if err := g.client.setCapacity(ctx, gate, g.name, g.capacity, capacity); err != nil {
		return err
	}
	g.capacity = capacity
	return nil
}

func (g *nodeGroup) Terminate(ctx context.Context, gate provider.Gate, ids []string, successor bool) (err error) {
	defer g.outdate()
	attached := without(ids, g.detached)
	detached := without(ids, attached)
	busy, err := g.stopServing(ctx, gate, detached)
	if err != nil {
		return err
	}
	if err := g.terminateDetached(ctx, gate, without(detached, busy)); err != nil {
		return err
	}
	if len(attached) > 0 {
		g.capacity, err = g.client.terminate(ctx, gate, g.name, g.capacity, attached, successor)
	}
	return cmp.Or(err, awaitConnections(busy))
}

func (g *nodeGroup) Delete(ctx context.Context, gate provider.Gate, force bool) (gone bool, err error) {
	defer g.outdate()
	if g.external {
		if g.observed == nil || !g.owns(tagsOfGroup(g.observed)) {
			return true, nil
		}
		return false, g.client.setTags(ctx, gate, g.observed, nil)
	}
	if len(g.detached) > 0 && !force {
		return false, nil
	}
	if err := g.terminateDetached(ctx, gate, g.detached); err != nil {
		return false, err
	}
	gone, err = g.client.deleteGroup(ctx, gate, g.inventory, g.blueprint, force)
	return gone && len(g.detached) == 0, err
}
