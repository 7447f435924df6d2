package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	policies "github.com/cluster-cloud/cluster-cloud-operator/docs/iam"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	policyName    = "cluster-cloud-operator"
	policyVersion = "2012-10-17"
)

var roleParts = []part{mastersPart, workersPart}

// role is a role and the instance profile for it. Either may be missing.
type role struct {
	exists  bool
	profile *iamtypes.InstanceProfile
}

// iamName has the region, since IAM's names are the same in all. It ends as the manual's policies expect.
func (f *foundation) iamName(p part, kind string) string {
	machine := map[part]string{mastersPart: "member", workersPart: "worker"}[p]
	return strings.Join([]string{f.spec.Name, f.spec.Spec.AWS.Region, machine, kind}, "-")
}

func (f *foundation) roleName(p part) string    { return f.iamName(p, "role") }
func (f *foundation) profileName(p part) string { return f.iamName(p, "profile") }

func tagsOfIAM(list []iamtypes.Tag) tags {
	return tagsIn(list, func(t iamtypes.Tag) (_, _ *string) { return t.Key, t.Value })
}

func (t tags) forIAM() []iamtypes.Tag {
	return tagList(t, func(key, value *string) iamtypes.Tag { return iamtypes.Tag{Key: key, Value: value} })
}

// getProfile returns nil if there is none.
func (f *foundation) getProfile(ctx context.Context, name string) (*iamtypes.InstanceProfile, error) {
	out, err := f.client.others.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if hasCode(err, "NoSuchEntity") {
		return nil, nil
	} else if err != nil {
		return nil, errorOf(out, err)
	}
	return out.InstanceProfile, nil
}

func (f *foundation) readRoles(ctx context.Context) error {
	for _, p := range roleParts {
		out, err := f.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: new(f.roleName(p))})
		if err != nil && !hasCode(err, "NoSuchEntity") {
			return errorOf(out, err)
		}
		f.roles[p] = &role{exists: err == nil && f.claims("role", f.roleName(p), p, tagsOfIAM(out.Role.Tags))}
		profile, err := f.getProfile(ctx, f.profileName(p))
		if err != nil {
			return err
		}
		if profile != nil && f.claims("instance profile", f.profileName(p), p, tagsOfIAM(profile.Tags)) {
			f.roles[p].profile = profile
		}
	}
	return nil
}

// ensureRoles gives the workers' role no rights at all.
func (f *foundation) ensureRoles(ctx context.Context, gate provider.Gate, groups provider.Groups) error {
	for _, p := range roleParts {
		if err := f.ensureRole(ctx, gate, p); err != nil {
			return err
		}
	}
	workerRoles := []string{"role/" + f.roleName(workersPart)}
	for _, workers := range groups.Workers {
		if name := workers.Spec.AWS.InstanceProfile; name != "" {
			profile, err := f.getProfile(ctx, path.Base(name))
			if err != nil {
				return err
			}
			if profile != nil && len(profile.Roles) > 0 {
				arn := aws.ToString(profile.Roles[0].Arn)
				workerRoles = append(workerRoles, arn[strings.LastIndex(arn, ":")+1:])
			}
		}
	}
	wanted, err := f.mastersPolicy(groups.Masters, sortedSet(workerRoles))
	if err != nil {
		return err
	}
	name := f.roleName(mastersPart)
	out, err := f.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: new(policyName)})
	if err != nil && !hasCode(err, "NoSuchEntity") {
		return errorOf(out, err)
	} else if err == nil {
		stored, _ := url.PathUnescape(aws.ToString(out.PolicyDocument)) // IAM escapes it as in a URL. What does not decode differs.
		if f.adopted || groups.HasRun {
			// The operator may be newer than this program, and have groups that the file has not.
			wanted, err = widened(stored, wanted)
			if err != nil {
				return fmt.Errorf("policy %s of role %s: %w", policyName, name, err)
			}
		}
		if samePolicy(stored, wanted) {
			return nil
		}
	}
	return gate("give role "+name+" the policies of the members, the operator and the CCM", func() error {
		return errorOf(f.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &name, PolicyName: new(policyName), PolicyDocument: &wanted}))
	})
}

func (f *foundation) ensureRole(ctx context.Context, gate provider.Gate, p part) (err error) {
	has, name, profile := f.roles[p], f.roleName(p), f.profileName(p)
	if !has.exists {
		service := "ec2.amazonaws.com"
		if strings.HasPrefix(f.spec.Spec.AWS.Region, "cn-") {
			service += ".cn"
		}
		trust := fmt.Sprintf(`{"Version":%q,"Statement":[{"Effect":"Allow","Principal":{"Service":%q},"Action":"sts:AssumeRole"}]}`,
			policyVersion, service)
		err = gate("create role "+name, func() error {
			input := &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust, Tags: f.tags(name, p).forIAM()}
			return errorOf(f.iam.CreateRole(ctx, input))
		})
	}
	if err == nil && has.profile == nil {
		err = gate("create instance profile "+profile, func() error {
			input := &iam.CreateInstanceProfileInput{InstanceProfileName: &profile, Tags: f.tags(profile, p).forIAM()}
			return errorOf(f.iam.CreateInstanceProfile(ctx, input))
		})
	}
	if err != nil || has.profile != nil && len(has.profile.Roles) > 0 {
		return err
	}
	return gate("add role "+name+" to its instance profile", func() error {
		input := &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &profile, RoleName: &name}
		// IAM answers LimitExceeded if the role is in the profile already, but not listed yet.
		return catchingUpOn(errorOf(f.iam.AddRoleToInstanceProfile(ctx, input)), "LimitExceeded")
	})
}

// policy leaves out the statements' names, which would repeat among the documents that it joins.
type policy struct {
	Version   string
	Statement []struct {
		Effect           string
		Action, Resource json.RawMessage
		Condition        json.RawMessage `json:",omitempty"`
	}
}

// mastersPolicy is the manual's policies, narrowed to this cluster's objects and roles.
func (f *foundation) mastersPolicy(group *v1alpha1.StatefulNodeGroup, workerRoles []string) (string, error) {
	const anyAccount = "arn:*:iam::*:"
	names, bucket, folder := []string{"member", "operator", "stateful-operator", "renewal", "ccm"}, "", ""
	if backup := group.Spec.Backup; backup != nil && backup.S3.CredentialsSecretName == "" {
		names, bucket, folder = append(names, "backup"), backup.S3.Bucket, f.client.backupPrefix(group)
	}
	narrow := strings.NewReplacer(
		"BUCKET", bucket, "CLUSTER/GROUP/", folder, "CLUSTER", f.spec.Name, "GROUP", group.Name, `"*/`, `"`+f.spec.Name+"/",
		"role/*-member-role", "role/"+f.roleName(mastersPart),
		`"`+anyAccount+`role/*-worker-role"`, `["`+anyAccount+strings.Join(workerRoles, `","`+anyAccount)+`"]`,
	)
	joined := policy{Version: policyVersion}
	for _, name := range names {
		var document policy
		text, err := policies.FS.ReadFile(name + "-policy.json")
		if err == nil {
			err = json.Unmarshal([]byte(narrow.Replace(string(text))), &document)
		}
		if err != nil {
			return "", err
		}
		joined.Statement = append(joined.Statement, document.Statement...)
	}
	text, err := json.Marshal(joined)
	return string(text), err
}

func samePolicy(stored, wanted string) bool {
	var a, b any
	return json.Unmarshal([]byte(stored), &a) == nil && json.Unmarshal([]byte(wanted), &b) == nil && reflect.DeepEqual(a, b)
}

func (f *foundation) roleRemains() (remains []provider.Remnant) {
	for _, p := range slices.Backward(roleParts) {
		if profile := f.roles[p].profile; profile != nil {
			remains = append(remains, toDelete("instance profile "+f.profileName(p), func(ctx context.Context) error {
				return f.deleteProfile(ctx, profile)
			}))
		}
		if name := f.roleName(p); f.roles[p].exists {
			remains = append(remains, toDelete("role "+name, func(ctx context.Context) error { return f.deleteRole(ctx, &name) }))
		}
	}
	return remains
}

func (f *foundation) deleteProfile(ctx context.Context, profile *iamtypes.InstanceProfile) error {
	for _, held := range profile.Roles {
		input := &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: profile.InstanceProfileName, RoleName: held.RoleName}
		if err := errorOf(f.iam.RemoveRoleFromInstanceProfile(ctx, input)); err != nil {
			return err
		}
	}
	return errorOf(f.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: profile.InstanceProfileName}))
}

// deleteRole also takes off the policies that the admin has added, or IAM would refuse. A managed policy itself stays.
func (f *foundation) deleteRole(ctx context.Context, name *string) error {
	inline, err := f.iam.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: name})
	if err != nil {
		return errorOf(inline, err)
	}
	for _, held := range inline.PolicyNames {
		if err := errorOf(f.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: name, PolicyName: &held})); err != nil {
			return err
		}
	}
	managed, err := f.iam.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: name})
	if err != nil {
		return errorOf(managed, err)
	}
	for _, held := range managed.AttachedPolicies {
		if err := errorOf(f.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: name, PolicyArn: held.PolicyArn})); err != nil {
			return err
		}
	}
	return errorOf(f.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: name}))
}
