package aws

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// strictTag is what IAM, KMS, SSM and load balancers take in a tag. EC2 takes any text.
var strictTag = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+@-]*$`)

func (f *foundation) Check(ctx context.Context, groups provider.Groups, keys []string) (survey provider.Survey, err error) {
	var found findings
	found.add(f.conflicts)
	f.checkTags(&found)
	if err := f.checkNetwork(ctx, &found); err != nil {
		return survey, err
	}
	masters, err := f.checkGroups(ctx, &found, &survey, groups)
	if err != nil {
		return survey, err
	}
	if err := f.checkHistory(ctx, &found, masters, keys); err != nil {
		return survey, err
	}
	if err := f.checkMembers(ctx, &found, groups.Masters); err != nil {
		return survey, err
	}
	survey.Adopted = f.adopted
	survey.Problems, survey.Warnings = distinct(found.problems), found.warnings
	return survey, nil
}

func (f *foundation) checkTags(found *findings) {
	given := tags(f.spec.Spec.AWS.Tags)
	found.problems = append(found.problems, given.check(0)...)
	for _, key := range given.keys() {
		if !strictTag.MatchString(key + given[key]) {
			found.problem("InvalidTags", "aws.tags: IAM takes only letters, digits, spaces and _.:/=+-@ in a tag: correct %q", key)
		}
	}
}

// checkVPC refuses a file that has the name of a cluster in another VPC.
func (f *foundation) checkVPC() *fault.Fault {
	for _, group := range f.securityGroups {
		if f.vpc != nil && aws.ToString(group.VpcId) != aws.ToString(f.vpc.VpcId) {
			return fault.Invalid("NameTaken", "a cluster named %s is in %s, and the file's subnets are in %s, so it is left alone: "+
				"use another name, or that cluster's subnets", f.spec.Name, aws.ToString(group.VpcId), aws.ToString(f.vpc.VpcId))
		}
	}
	return nil
}

func (f *foundation) checkNetwork(ctx context.Context, found *findings) error {
	var subnets findings
	(&inventory{config: f.client.config, subnets: f.subnets}).checkSubnets(&subnets, f.allSubnetIDs())
	found.problems = append(found.problems, subnets.problems...)
	if f.vpc == nil {
		return nil
	}
	if elsewhere := f.checkVPC(); elsewhere != nil {
		found.problems = append(found.problems, elsewhere)
	}
	network := f.spec.Spec.Network
	for _, text := range f.vpcRanges() {
		vpc, _ := netip.ParsePrefix(text) // What does not parse overlaps nothing.
		check := func(field string, cidr v1alpha1.CIDR) {
			if ours, _ := netip.ParsePrefix(string(cidr)); ours.Overlaps(vpc) {
				found.problem("RangesOverlap", "network.%s %s overlaps the VPC's %s: set it to another range", field, cidr, vpc)
			}
		}
		check("podSubnet", network.PodSubnet)
		check("serviceSubnet", network.ServiceSubnet)
	}
	f.checkPublicZones(found)
	return f.checkRoutes(ctx, found)
}

// checkPublicZones holds because a load balancer sends nothing to a zone in which it has no subnet, even across zones.
func (f *foundation) checkPublicZones(found *findings) {
	if f.spec.Spec.API.Scheme != v1alpha1.SchemeInternetFacing || f.balancers[publicPart] != nil {
		return
	}
	inv, subnets := &inventory{subnets: f.subnets}, f.onePerZone(f.spec.Spec.AWS.SubnetIDs)
	ofMasters := inv.zonesOf(subnets[:min(len(subnets), int(f.spec.Spec.Masters.Count))])
	if missing := without(ofMasters, inv.zonesOf(f.balancerSubnets(publicPart))); len(missing) > 0 {
		found.problem("ZoneNotPublic", "aws.publicSubnetIDs has no subnet in %s, so the public load balancer would not reach the masters "+
			"there: add one for each zone", strings.Join(missing, ", "))
	}
}

// checkRoutes finds the commonest reason for a cluster that never comes up: machines that can reach neither AWS nor a download.
func (f *foundation) checkRoutes(ctx context.Context, found *findings) error {
	inVPC := filter("vpc-id", aws.ToString(f.vpc.VpcId))
	tables, err := pages(func(token *string) ([]ec2types.RouteTable, *string, error) {
		out, err := f.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: inVPC, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.RouteTables, out.NextToken, nil
	})
	if err != nil {
		return err
	}
	if f.spec.Spec.API.Scheme == v1alpha1.SchemeInternetFacing {
		for _, id := range f.balancerSubnets(publicPart) {
			if !toInternetGateway(defaultRoute(tables, id)) {
				found.problem("SubnetNotPublic", "api.scheme is InternetFacing, and subnet %s has no route to an internet gateway: "+
					"list subnets that have one in aws.publicSubnetIDs", id)
			}
		}
	}
	var closed findings
	for _, id := range f.spec.Spec.AWS.SubnetIDs {
		switch subnet, route := f.subnets[id], defaultRoute(tables, id); {
		case subnet == nil || aws.ToString(subnet.VpcId) != aws.ToString(f.vpc.VpcId):
		case route == nil || route.State == ec2types.RouteStateBlackhole:
			closed.problem("NoWayOut", "subnet %s has no working route for 0.0.0.0/0, so its machines could reach neither AWS nor their "+
				"downloads: add one to a NAT gateway, or give the VPC endpoints and set spec.downloads", id)
		case toInternetGateway(route) && !aws.ToBool(subnet.MapPublicIpOnLaunch):
			closed.problem("NoWayOut", "subnet %s has its route through an internet gateway but gives its machines no public address, so they "+
				"could reach neither AWS nor their downloads: use a subnet with a NAT gateway, or turn on its auto-assigning of public addresses", id)
		}
	}
	if len(closed.problems) == 0 {
		return nil
	}
	out, err := f.ec2.DescribeVpcEndpoints(ctx, &ec2.DescribeVpcEndpointsInput{Filters: inVPC, MaxResults: new(int32(1000))})
	if err != nil {
		return errorOf(out, err)
	}
	reachesEC2 := slices.ContainsFunc(out.VpcEndpoints, func(e ec2types.VpcEndpoint) bool {
		return strings.HasSuffix(aws.ToString(e.ServiceName), ".ec2")
	})
	// Either shows an air gap that is meant, in which the image may have everything, or the endpoints be in another VPC.
	if reachesEC2 || f.spec.Spec.Downloads != (v1alpha1.Downloads{}) {
		found.warn("NoWayOut", "not every subnet has a way to the internet: the machines must reach ec2, autoscaling, "+
			"elasticloadbalancing, s3, ssm and sts through VPC endpoints, and their downloads and images through mirrors")
	} else {
		found.add(closed)
	}
	return nil
}

// defaultRoute is from the subnet's own table, or else the main one. It is nil if there is none.
func defaultRoute(tables []ec2types.RouteTable, subnetID string) *ec2types.Route {
	var routes []ec2types.Route
	for _, associated := range []func(ec2types.RouteTableAssociation) bool{
		func(a ec2types.RouteTableAssociation) bool { return aws.ToBool(a.Main) },
		func(a ec2types.RouteTableAssociation) bool { return aws.ToString(a.SubnetId) == subnetID },
	} {
		for _, table := range tables {
			if slices.ContainsFunc(table.Associations, associated) {
				routes = table.Routes
			}
		}
	}
	for i, route := range routes {
		// Some VPNs take the two halves, to win over a default route.
		if slices.Contains([]string{"0.0.0.0/0", "0.0.0.0/1"}, aws.ToString(route.DestinationCidrBlock)) {
			return &routes[i]
		}
	}
	return nil
}

func toInternetGateway(route *ec2types.Route) bool {
	return route != nil && strings.HasPrefix(aws.ToString(route.GatewayId), "igw-")
}

// checkGroups makes the checks of the groups that need no foundation, and returns the masters' Auto Scaling groups that exist.
// The warnings come later, from the groups themselves.
func (f *foundation) checkGroups(ctx context.Context, found *findings, survey *provider.Survey, groups provider.Groups) (
	masters []*asgtypes.AutoScalingGroup, _ error,
) {
	c, spec := f.client, groups.Masters
	var blueprints []*blueprint
	for _, m := range spec.Spec.Members {
		owner := c.config.owner(statefulKind, spec.Name) + "/" + m.Name
		name := f.name(part(spec.Name + "-" + m.Name))
		blueprints = append(blueprints, c.config.blueprint(name, owner, spec.Spec.AWS.AWSMachine, f.spec.Spec.AWS.SubnetIDs))
	}
	for _, workers := range groups.Workers {
		if workers.MakesMachines() {
			blueprints = append(blueprints, c.nodeGroup(workers).blueprint)
		}
	}
	inv, err := c.readInventory(ctx, blueprints)
	if err != nil {
		return nil, err
	}
	masters, err = f.client.scalingGroups(ctx, c.config.owner(statefulKind, spec.Name)+"/*")
	if err != nil {
		return nil, err
	}
	exists := func(b *blueprint) bool { return inv.groups[b.name] != nil && b.owns(tagsOfGroup(inv.groups[b.name])) }
	members, workers := blueprints[:len(spec.Spec.Members)], blueprints[len(spec.Spec.Members):]
	for _, b := range members {
		// A group whose owner tag was removed by hand is found only by its name.
		if exists(b) && !tagsOfGroup(inv.groups[b.name]).has(ownerTag) {
			masters = append(masters, inv.groups[b.name])
		}
	}
	f.adopted = slices.ContainsFunc(masters, func(group *asgtypes.AutoScalingGroup) bool {
		return !deleting(group) && recordFrom(tagsOfGroup(group)).Claim.Cluster.UID != ""
	})
	survey.Architecture = strings.Replace(inv.instanceTypes[spec.Spec.AWS.InstanceTypes[0]].architecture(), "x86_64", "amd64", 1)
	if f.adopted {
		// The file then counts only for the NodeGroups that are new in it.
		blueprints = slices.DeleteFunc(workers, exists)
	}
	for _, b := range blueprints {
		if conflict := inv.conflict(b); conflict != nil {
			found.problems = append(found.problems, conflict)
		}
		_, all := inv.resolve(b)
		all.add(inv.check(b, nil))
		all.add(c.answers.check(ctx, inv, "", specVersion{}, c.referencesOf(inv, b)))
		found.problems = append(found.problems, all.problems...)
	}
	return masters, nil
}
