package aws

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	// maxPerDescribeTags holds for both kinds of load balancer.
	maxPerDescribeTags = 20
	// Without this, a client that gets the address in a dead master's zone finds no target.
	crossZone = "load_balancing.cross_zone.enabled"
)

var targetGroupAttributes = tags{
	// With the client's address preserved, a master could not reach itself through the load balancer.
	"preserve_client_ip.enabled": "false",
	// A master's successor waits this long, and watches on the old one would hang.
	"deregistration_delay.timeout_seconds":                "10",
	"deregistration_delay.connection_termination.enabled": "true",
}

// balancerParts always has an internal load balancer. Through a public one the Nodes would come from addresses that we do not know.
func (f *foundation) balancerParts() []part {
	if f.spec.Spec.API.Scheme == v1alpha1.SchemeInternetFacing {
		return []part{apiPart, publicPart}
	}
	return []part{apiPart}
}

func (f *foundation) balancerSubnets(p part) []string {
	if public := f.spec.Spec.AWS.PublicSubnetIDs; p == publicPart && len(public) > 0 {
		return f.onePerZone(public)
	}
	return f.onePerZone(f.spec.Spec.AWS.SubnetIDs)
}

func (f *foundation) API() (forNodes, forAdmin string) {
	host := func(p part) string {
		if f.balancers[p] == nil {
			return ""
		}
		return aws.ToString(f.balancers[p].DNSName)
	}
	parts := f.balancerParts()
	return host(apiPart), host(parts[len(parts)-1])
}

func (t tags) forELB() []elbtypes.Tag {
	return tagList(t, func(key, value *string) elbtypes.Tag { return elbtypes.Tag{Key: key, Value: value} })
}

// balancerTags returns the tags of load balancers and target groups, by their ARN.
func (f *foundation) balancerTags(ctx context.Context, arns ...string) (map[string]tags, error) {
	byARN := map[string]tags{}
	for batch := range slices.Chunk(arns, maxPerDescribeTags) {
		out, err := f.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		if err != nil {
			return nil, catchingUpOn(errorOf(out, err), "LoadBalancerNotFound", "TargetGroupNotFound")
		}
		for _, described := range out.TagDescriptions {
			byARN[aws.ToString(described.ResourceArn)] = tagsIn(described.Tags, func(t elbtypes.Tag) (_, _ *string) { return t.Key, t.Value })
		}
	}
	return byARN, nil
}

func (f *foundation) readBalancers(ctx context.Context) error {
	for _, p := range []part{apiPart, publicPart} {
		ours := func(kind string, arn *string) (bool, error) {
			has, err := f.balancerTags(ctx, *arn)
			inTheWay := slices.Contains(f.balancerParts(), p)
			return err == nil && (inTheWay || has[*arn][ownerTag] == f.owner(p)) && f.claims(kind, f.name(p), p, has[*arn]), err
		}
		balancers, err := f.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{f.name(p)}})
		if err != nil && !hasCode(err, "LoadBalancerNotFound") {
			return errorOf(balancers, err)
		} else if err == nil && len(balancers.LoadBalancers) > 0 {
			if owned, err := ours("load balancer", balancers.LoadBalancers[0].LoadBalancerArn); err != nil {
				return err
			} else if owned {
				f.balancers[p] = &balancers.LoadBalancers[0]
			}
		}
		groups, err := f.client.members.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: []string{f.name(p)}})
		if err != nil && !hasCode(err, "TargetGroupNotFound") {
			return errorOf(groups, err)
		} else if err == nil && len(groups.TargetGroups) > 0 {
			if owned, err := ours("target group", groups.TargetGroups[0].TargetGroupArn); err != nil {
				return err
			} else if owned {
				f.targetGroups[p] = &groups.TargetGroups[0]
			}
		}
	}
	return nil
}

func (f *foundation) ensureBalancers(ctx context.Context, gate provider.Gate) error {
	for _, p := range f.balancerParts() {
		for _, ensure := range []func(context.Context, provider.Gate, part) error{f.ensureTargetGroup, f.ensureBalancer, f.ensureListener} {
			if err := ensure(ctx, gate, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *foundation) ensureTargetGroup(ctx context.Context, gate provider.Gate, p part) error {
	name := f.name(p)
	if f.targetGroups[p] == nil {
		err := gate("create target group "+name, func() error {
			out, err := f.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
				Name: &name, VpcId: f.vpc.VpcId, TargetType: elbtypes.TargetTypeEnumInstance, Tags: f.tags(name, p).forELB(),
				Protocol: elbtypes.ProtocolEnumTcp, Port: new(int32(stateful.APIPort)),
				HealthCheckProtocol: elbtypes.ProtocolEnumHttps, HealthCheckPath: new("/readyz"),
				HealthCheckIntervalSeconds: new(int32(10)), HealthCheckTimeoutSeconds: new(int32(5)),
				HealthyThresholdCount: new(int32(2)), UnhealthyThresholdCount: new(int32(2)),
			})
			if err == nil {
				f.targetGroups[p] = &out.TargetGroups[0]
			}
			return errorOf(out, err)
		})
		if err != nil || f.targetGroups[p] == nil {
			return err
		}
	}
	arn := f.targetGroups[p].TargetGroupArn
	out, err := f.client.members.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: arn})
	if err != nil {
		return errorOf(out, err)
	}
	has := tagsIn(out.Attributes, func(a elbtypes.TargetGroupAttribute) (_, _ *string) { return a.Key, a.Value })
	if maps.Equal(has, merged(has, targetGroupAttributes)) {
		return nil
	}
	return gate("set the attributes of target group "+name, func() error {
		wanted := tagList(targetGroupAttributes, func(key, value *string) elbtypes.TargetGroupAttribute {
			return elbtypes.TargetGroupAttribute{Key: key, Value: value}
		})
		return errorOf(f.elb.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: arn, Attributes: wanted}))
	})
}

func (f *foundation) ensureBalancer(ctx context.Context, gate provider.Gate, p part) error {
	name, scheme := f.name(p), elbtypes.LoadBalancerSchemeEnumInternal
	if p == publicPart {
		scheme = elbtypes.LoadBalancerSchemeEnumInternetFacing
	}
	if f.balancers[p] == nil {
		err := gate("create "+string(scheme)+" load balancer "+name, func() error {
			out, err := f.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
				Name: &name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: scheme, Tags: f.tags(name, p).forELB(),
				Subnets: f.balancerSubnets(p), SecurityGroups: []string{f.securityGroupID(apiPart)},
			})
			if err == nil {
				f.balancers[p] = &out.LoadBalancers[0]
			}
			return errorOf(out, err)
		})
		if err != nil || f.balancers[p] == nil {
			return err
		}
	}
	arn := f.balancers[p].LoadBalancerArn
	out, err := f.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: arn})
	if err != nil {
		return errorOf(out, err)
	}
	if tagsIn(out.Attributes, func(a elbtypes.LoadBalancerAttribute) (_, _ *string) { return a.Key, a.Value })[crossZone] == "true" {
		return nil
	}
	return gate("let load balancer "+name+" send across zones", func() error {
		return errorOf(f.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: arn, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new(crossZone), Value: new("true")}},
		}))
	})
}

func (f *foundation) ensureListener(ctx context.Context, gate provider.Gate, p part) error {
	if balancer := f.balancers[p]; balancer != nil {
		out, err := f.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: balancer.LoadBalancerArn})
		if err != nil || slices.ContainsFunc(out.Listeners, func(l elbtypes.Listener) bool { return aws.ToInt32(l.Port) == stateful.APIPort }) {
			return errorOf(out, err)
		}
	}
	return gate("create the listener of load balancer "+f.name(p), func() error {
		return errorOf(f.elb.CreateListener(ctx, &elb.CreateListenerInput{
			LoadBalancerArn: f.balancers[p].LoadBalancerArn, Protocol: elbtypes.ProtocolEnumTcp, Port: new(int32(stateful.APIPort)),
			DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: f.targetGroups[p].TargetGroupArn}},
		}))
	})
}
