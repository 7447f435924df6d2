package aws

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// imageTag, as <digest of the search>/<image>, pins what aws.image found. It is in the launch template, whose versions
	// cannot be edited, and so on the instances, which bring the pin back when an edit of the search is undone.
	imageTag = "clustercloud.io/image"

	maxPerGetParameters = 10
)

var imageID = regexp.MustCompile(`^ami-[0-9a-f]{8,17}$`)

// search is what AWS answered for one owner's images, or for one parameter.
type search struct {
	images  []ec2types.Image
	imageID string
	failure *fault.Fault
}

// readImages reads the images that the blueprints name, have pinned or would find today. A search that fails concerns
// only the groups that need it.
func (c *Client) readImages(ctx context.Context, inv *inventory, blueprints []*blueprint) error {
	var ids, parameters []string
	names := map[string][]string{}
	for _, b := range blueprints {
		wanted := b.machine.Image
		if wanted == nil {
			ids = append(ids, b.machine.ImageID)
			continue
		}
		if err := c.readPins(ctx, inv, b); err != nil {
			return err
		}
		for _, pin := range inv.pins[b.name] {
			_, id, _ := strings.Cut(pin, "/")
			ids = append(ids, id)
		}
		if wanted.SSMParameter != "" {
			parameters = append(parameters, wanted.SSMParameter)
		} else {
			names[wanted.Owner] = append(names[wanted.Owner], wanted.Name)
		}
	}
	for batch := range slices.Chunk(sortedSet(parameters), maxPerGetParameters) {
		if err := c.readParameters(ctx, inv, batch); err != nil {
			return err
		}
	}
	for _, found := range inv.byParameter {
		ids = append(ids, found.imageID)
	}
	all, err := c.describeImages(ctx, nil, "image-id", slices.DeleteFunc(ids, func(id string) bool { return id == "" }))
	if err != nil {
		return err
	}
	for _, owner := range slices.Sorted(maps.Keys(names)) {
		images, err := c.describeImages(ctx, []string{owner}, "name", names[owner])
		if err != nil && !provider.Retryable(err) {
			inv.byOwner[owner] = search{failure: faultOf(err)}
			continue
		} else if err != nil {
			return err
		}
		inv.byOwner[owner], all = search{images: images}, append(all, images...)
	}
	inv.images = index(all, func(i *ec2types.Image) *string { return i.ImageId })
	return nil
}

// readPins puts the pin of the template's latest version before those of the instances.
func (c *Client) readPins(ctx context.Context, inv *inventory, b *blueprint) error {
	var pins []string
	if template := inv.templates[b.name]; template != nil {
		versions, err := c.versionsOf(ctx, template)
		if err != nil {
			return err
		}
		if len(versions) > 0 {
			pins = append(pins, versions[0].pin)
		}
	}
	for _, machine := range inv.machinesOf(b.name, b.owner) {
		pins = append(pins, machine.pin)
	}
	inv.pins[b.name] = slices.Compact(pins)
	return nil
}

func (c *Client) describeImages(ctx context.Context, owners []string, filterName string, values []string) ([]ec2types.Image, error) {
	return collect(values, maxFilterValues, func(values []string, token *string) ([]ec2types.Image, *string, error) {
		out, err := c.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{
			Owners: owners, Filters: filter(filterName, values...), IncludeDeprecated: new(true), MaxResults: new(int32(1000)), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		return out.Images, out.NextToken, nil
	})
}

// readParameters never decrypts, and repeats no value that is not an image's ID: the name may be a secret's.
func (c *Client) readParameters(ctx context.Context, inv *inventory, names []string) error {
	briefly, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	out, err := c.others.GetParameters(briefly, &ssm.GetParametersInput{Names: names})
	if provider.Retryable(err) {
		return errorOf(out, err)
	}
	for _, name := range names {
		switch {
		case provider.Refused(err) && len(names) > 1:
			// Read each parameter by itself, since one that is denied fails the whole call.
			if err := c.readParameters(ctx, inv, []string{name}); err != nil {
				return err
			}
		case err != nil:
			inv.byParameter[name] = search{failure: faultOf(err)}
		default:
			inv.byParameter[name] = c.config.searchIn(out, name)
		}
	}
	return nil
}

func (cfg Config) searchIn(out *ssm.GetParametersOutput, name string) search {
	for _, parameter := range out.Parameters {
		selector, value := aws.ToString(parameter.Selector), strings.TrimSpace(aws.ToString(parameter.Value))
		if name != aws.ToString(parameter.Name)+selector && name != aws.ToString(parameter.ARN)+selector {
			continue
		}
		if !imageID.MatchString(value) {
			return search{failure: fault.Invalid("ImageNotFound",
				"the value of SSM parameter %s is not an image's ID: name one that holds only that, such as …/image_id", name)}
		}
		return search{imageID: value}
	}
	return search{failure: fault.Invalid("ImageNotFound", "SSM parameter %s is not in region %s: correct the name", name, cfg.Region)}
}

// newestImage returns what the search finds today. architecture is empty if it is unknown.
func (inv *inventory) newestImage(wanted *v1alpha1.AWSImage, architecture string) (*ec2types.Image, *fault.Fault) {
	if wanted.SSMParameter != "" {
		found := inv.byParameter[wanted.SSMParameter]
		if image := inv.images[found.imageID]; found.failure == nil && (image == nil || image.State != ec2types.ImageStateAvailable) {
			return nil, fault.New("ImageNotFound", "SSM parameter %s names image %s, which is not available to this account in region %s",
				wanted.SSMParameter, found.imageID, inv.config.Region)
		}
		return inv.images[found.imageID], found.failure
	}
	found, name := inv.byOwner[wanted.Owner], wildcards(wanted.Name)
	if found.failure != nil {
		return nil, found.failure
	}
	named := slices.DeleteFunc(slices.Clone(found.images), func(i ec2types.Image) bool {
		return i.State != ec2types.ImageStateAvailable || !name.MatchString(aws.ToString(i.Name))
	})
	if len(named) == 0 {
		return nil, fault.Invalid("ImageNotFound", "owner %s has no available image named %q in region %s: correct the name or the owner",
			wanted.Owner, wanted.Name, inv.config.Region)
	}
	other := named[0].Architecture
	suitable := slices.DeleteFunc(named, func(i ec2types.Image) bool { return architecture != "" && string(i.Architecture) != architecture })
	if len(suitable) == 0 {
		return nil, fault.Invalid("ImageUnusable", "the images named %q are for %s, and the instance types need %s: change one of them",
			wanted.Name, other, architecture)
	}
	return new(slices.MaxFunc(suitable, func(a, b ec2types.Image) int {
		return cmp.Or(cmp.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate)),
			cmp.Compare(aws.ToString(a.Name), aws.ToString(b.Name)))
	})), nil
}

// resolveImage gives the blueprints, which are of one spec, the same image: the one that any of them has pinned.
func (inv *inventory) resolveImage(f *findings, resolved *v1alpha1.Resolved, blueprints []*blueprint) {
	machine := blueprints[0].machine
	wanted, architecture := machine.Image, inv.instanceTypes[machine.InstanceTypes[0]].architecture()
	if wanted == nil {
		return
	}
	prefix, pinned := digest(wanted.Name, wanted.Owner, wanted.SSMParameter, architecture)+"/", ""
	for _, b := range blueprints {
		for _, pin := range inv.pins[b.name] {
			if id, sameSearch := strings.CutPrefix(pin, prefix); sameSearch {
				pinned = cmp.Or(pinned, id)
			}
		}
	}
	image := inv.images[pinned]
	newest, failure := inv.newestImage(wanted, architecture)
	switch {
	case failure != nil && image == nil:
		problem := *failure
		problem.Message = "aws.image: " + problem.Message
		f.problems = append(f.problems, &problem)
		return
	case failure != nil:
		f.warn("ImageSearchFailed", "the group keeps image %s, and cannot look for a newer one: %s", pinned, failure.Message)
	case pinned == "" || wanted.AutoUpdate:
		image = newest
	case image == nil:
		resolved.NewerImageID = *newest.ImageId
		f.problem("ImageNotFound", "image %s, which the group has kept, is gone: set aws.image.autoUpdate to replace the machines with %s",
			pinned, *newest.ImageId)
		return
	case *newest.ImageId != pinned:
		resolved.NewerImageID = *newest.ImageId
		f.warn("NewerImage", "aws.image now finds %s (%s), and the group keeps %s: set aws.image.autoUpdate to replace the machines",
			*newest.ImageId, aws.ToString(newest.Name), pinned)
	}
	resolved.ImageID, resolved.ImageName = *image.ImageId, aws.ToString(image.Name)
	for _, b := range blueprints {
		b.machine.ImageID, b.pin = *image.ImageId, prefix+*image.ImageId
	}
}
