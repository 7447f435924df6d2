package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// These are written only by the call that creates a volume. The first has the restore's ID, and its machine deletes the
// second once it serves. Such a volume has no founderTag, so a program that predates restores cannot start an empty cluster on it.
const restoreTag, restoringTag, drillTag = "clustercloud.io/restore", "clustercloud.io/restoring", "clustercloud.io/drill"

// orderName is in the folder that every member's policy names, wherever its keys are.
func orderName(cluster, group string) string { return "/clustercloud/" + cluster + "/restore/" + group }

func restoreTags(order *stateful.Order) tags {
	if order == nil {
		return nil
	}
	marks := tags{restoreTag: order.ID, restoringTag: "true"}
	if order.Drill {
		marks[drillTag] = "true"
	}
	return marks
}

func parseOrder(name, text string) (*stateful.Order, error) {
	var order stateful.Order
	if json.Unmarshal([]byte(text), &order) != nil || order.ID == "" {
		return nil, fault.Invalid("OrderInvalid", "the parameter %s is not from `etcd restore`: delete it", name)
	}
	return &order, nil
}

// ReadOrder implements stateful.Provider.
func (c *Client) ReadOrder(ctx context.Context, group *v1alpha1.StatefulNodeGroup) (*stateful.Order, error) {
	name := orderName(c.clusterOf(group), group.Name)
	found, err := c.parameterValues(ctx, "", name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return parseOrder(name, found[name])
}

// StoreOrder implements stateful.Provider. SSM's own key will do, since the order opens nothing without the key of etcd's CA.
func (c *Client) StoreOrder(ctx context.Context, gate provider.Gate, group *v1alpha1.StatefulNodeGroup, order *stateful.Order) error {
	name := orderName(c.clusterOf(group), group.Name)
	if order == nil {
		return gate("delete the order "+name, func() error {
			err := errorOf(c.members.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name}))
			if hasCode(err, "ParameterNotFound") {
				return nil
			}
			return err
		})
	}
	text, _ := json.Marshal(order) // Plain data always marshals.
	return gate("leave the order for the members in "+name, func() error {
		owned := c.config.ownedTags(name, c.config.owner(statefulKind, group.Name), nil)
		input := &ssm.PutParameterInput{
			Name: &name, Value: new(string(text)), Type: ssmtypes.ParameterTypeSecureString, Tier: ssmtypes.ParameterTierIntelligentTiering,
			Tags: tagList(owned, func(key, value *string) ssmtypes.Tag { return ssmtypes.Tag{Key: key, Value: value} }),
		}
		err := errorOf(c.members.PutParameter(ctx, input))
		if hasCode(err, "ParameterAlreadyExists") {
			// SSM takes tags only for a new one.
			input.Tags, input.Overwrite = nil, new(true)
			err = errorOf(c.members.PutParameter(ctx, input))
		}
		return err
	})
}

// SetAside retires first, so that a machine which Auto Scaling launches meanwhile cannot start on the old data.
func (g *statefulGroup) SetAside(ctx context.Context, gate provider.Gate, name, restoreID string) (done bool, err error) {
	m, done := g.members[name], true
	for _, volume := range m.volumes {
		if tagsOf(volume.Tags)[restoreTag] != restoreID {
			done, err = false, g.retire(ctx, gate, volume)
			if err != nil {
				return false, err
			}
		}
	}
	switch {
	case m.group != nil && !deleting(m.group):
		return false, gate(fmt.Sprintf("delete Auto Scaling group %s with %d instances", m.name, len(m.group.Instances)), func() error {
			input := &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &m.name, ForceDelete: new(true)}
			return errorOf(g.client.asg.DeleteAutoScalingGroup(ctx, input))
		})
	case m.group != nil, interfaceHolder(m.nic()) != "":
		return false, nil
	case m.recorded(volumeTag) != "":
		return false, g.keepAddress(ctx, gate, m)
	}
	return done, nil
}

// groupsOf leaves out those that a cluster of this name at another address has claimed.
func (c *Client) groupsOf(ctx context.Context, ours cluster.Identity, owners ...string) (groups []*asgtypes.AutoScalingGroup, _ error) {
	all, err := c.scalingGroups(ctx, owners...)
	for _, group := range all {
		if claimed := recordFrom(tagsOfGroup(group)).Claim.Cluster.Endpoint; !deleting(group) && (claimed == "" || claimed == ours.Endpoint) {
			groups = append(groups, group)
		}
	}
	return groups, err
}

// NodeGroupNames implements stateful.Provider.
func (c *Client) NodeGroupNames(ctx context.Context, ours cluster.Identity) (names []string, _ error) {
	groups, err := c.groupsOf(ctx, ours, c.config.owner("NodeGroup", "*"))
	for _, group := range groups {
		names = append(names, strings.TrimPrefix(tagsOfGroup(group)[ownerTag], c.config.owner("NodeGroup", "")))
	}
	return sortedSet(names), err
}

// HoldOtherGroups implements stateful.Provider.
func (c *Client) HoldOtherGroups(ctx context.Context, gate provider.Gate, ours cluster.Identity, restored, restoreID string) error {
	groups, err := c.groupsOf(ctx, ours, c.config.owner("NodeGroup", "*"), c.config.owner(statefulKind, "*"))
	for _, group := range groups {
		if strings.HasPrefix(tagsOfGroup(group)[ownerTag], c.config.owner(statefulKind, restored)+"/") {
			continue
		}
		record := recordFrom(tagsOfGroup(group))
		held := record.Claim.Restored == restoreID
		record.Claim.Restored = restoreID
		wanted := merged(tagsOfGroup(group).written(), recordTags(record))
		// Remove the discovery tags only once the claim shows, or an operator that still runs would put them back.
		if held {
			maps.DeleteFunc(wanted, func(key, _ string) bool { return c.config.discoveryTags(record.Claim).has(key) })
		}
		if err := c.setTags(ctx, gate, group, wanted); err != nil {
			return fmt.Errorf("holding Auto Scaling group %s: %w", aws.ToString(group.AutoScalingGroupName), err)
		}
	}
	return err
}
