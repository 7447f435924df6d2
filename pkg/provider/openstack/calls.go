package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// callTimeout bounds a call with its pages and retries, so that the status can name one that hangs.
	callTimeout = 30 * time.Second
	// microversion is Stein's first with a root volume's type. Without one, Nova ignores a filter by tags.
	microversion = "2.67"

	reasonQuota, reasonUnreachable, reasonCredentialsRefused = "QuotaExceeded", "CloudUnreachable", "CredentialsRefused"
)

// services are by the first word of an action.
var services = map[string]func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error){
	"compute": openstack.NewComputeV2, "image": openstack.NewImageV2, "network": openstack.NewNetworkV2,
	"volume": openstack.NewBlockStorageV3,
}

type (
	session = gophercloud.ProviderClient
	service = gophercloud.ServiceClient
)

// call is the one point that every call passes. It logs in when needed, and turns a failure into a fault.
func (c *connection) call(ctx context.Context, action string, do func(context.Context, *service) error) error {
	kind, _, _ := strings.Cut(action, ":")
	var notBefore time.Time
	for {
		began := time.Now()
		// Keystone may lock an account whose wrong password is tried by every group in every pass.
		loggedIn, err := c.session.get(ctx, notBefore, 3*c.Tick, func() (*session, error) { return c.logIn(ctx) })
		if err != nil {
			return err
		}
		err = c.observe(ctx, action, func(ctx context.Context) error {
			endpoint, err := services[kind](loggedIn, gophercloud.EndpointOpts{})
			if err != nil {
				return err
			}
			if kind == "compute" {
				endpoint.Microversion = microversion
			}
			return do(ctx, endpoint)
		})
		if !gophercloud.ResponseCodeIs(err, http.StatusUnauthorized) || !notBefore.IsZero() {
			return err
		}
		notBefore = began // The token has expired, and the call did nothing.
	}
}

// list returns all pages of a call.
func list[T any](
	ctx context.Context, c *connection, action string, pages func(*service) pagination.Pager, extract func(pagination.Page) ([]T, error),
) (all []T, _ error) {
	err := c.call(ctx, action, func(ctx context.Context, s *service) error {
		joined, err := pages(s).AllPages(ctx)
		if err == nil {
			all, err = extract(joined)
		}
		return err
	})
	return all, err
}

func (c *connection) observe(ctx context.Context, action string, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	began, reason := time.Now(), ""
	err := do(ctx)
	if err != nil {
		failure := explain(action, err)
		failure.Message = fault.Secrets{c.account.Login.Password, c.account.Login.ApplicationCredentialSecret}.Redact(failure.Message)
		err = &fault.Caused{Fault: failure, Cause: err}
		// A 404 is not counted as a failure, since it is a valid answer.
		if !notFound(err) {
			reason = failure.Reason
		}
	}
	if c.Observer != nil {
		c.Observer(action, reason, time.Since(began))
	}
	return err
}

const actionLogIn = "identity:CreateToken"

func (c *connection) logIn(ctx context.Context) (loggedIn *session, _ error) {
	err := c.observe(ctx, actionLogIn, func(ctx context.Context) (err error) {
		login := c.account.Login
		loggedIn, err = openstack.NewClient(login.IdentityEndpoint)
		if err != nil {
			return err
		}
		loggedIn.HTTPClient, loggedIn.RetryFunc = c.http, retryReads
		loggedIn.UserAgent.Prepend("cluster-cloud-operator")
		if err := openstack.AuthenticateV3(ctx, loggedIn, &login, gophercloud.EndpointOpts{}); err != nil {
			return err
		}
		catalog, err := loggedIn.GetAuthResult().(tokens.CreateResult).ExtractServiceCatalog()
		loggedIn.EndpointLocator = func(wanted gophercloud.EndpointOpts) (string, error) { return c.locate(catalog, wanted) }
		return err
	})
	return loggedIn, err
}

// locate stands in for gophercloud's own, which takes the first of several regions.
func (c *connection) locate(catalog *tokens.ServiceCatalog, wanted gophercloud.EndpointOpts) (string, error) {
	var regions, addresses []string
	for _, kind := range wanted.Types() {
		for _, entry := range catalog.Entries {
			for _, endpoint := range entry.Endpoints {
				if entry.Type == kind && endpoint.Interface == string(c.account.Interface) && !slices.Contains(regions, endpoint.Region) {
					regions, addresses = append(regions, endpoint.Region), append(addresses, endpoint.URL)
				}
			}
		}
	}
	i := slices.Index(regions, c.account.Region)
	if c.account.Region == "" && len(regions) == 1 {
		i = 0
	}
	if i < 0 {
		return "", fault.Invalid("CredentialsInvalid", "the cloud has %s endpoints of %s in the regions %q, "+
			"and the credentials have the region %q: set region_name and interface in clouds.yaml",
			c.account.Interface, wanted.Type, regions, c.account.Region)
	}
	return gophercloud.NormalizeURL(addresses[i]), nil
}

// retryReads never repeats a change, which may have been made.
func retryReads(ctx context.Context, method, _ string, _ *gophercloud.RequestOpts, err error, attempts uint) error {
	refusal, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if method != http.MethodGet || attempts > 2 || answered && refusal.Actual < 500 && refusal.Actual != http.StatusTooManyRequests {
		return err
	}
	select {
	case <-ctx.Done():
		return err
	case <-time.After(time.Duration(attempts) * 200 * time.Millisecond):
		return nil
	}
}

var (
	// noise differs on each attempt, and would rewrite a status. A value that Nova quotes may be the user data.
	noise = regexp.MustCompile(`(?s)Build of instance \S+ aborted: | ?\(Request-ID: [^)]*\)| Value: .*`)
	// overQuota matches Nova's words for its own quotas, for Neutron's and for Cinder's.
	overQuota = regexp.MustCompile(`(?i)quota|number of .* (exceeded|over the limit)`)
)

// explain keeps the cloud's own words.
func explain(action string, err error) *fault.Fault {
	if known, ok := errors.AsType[*fault.Fault](err); ok {
		return new(*known)
	}
	if refusal, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		message := messageOf(refusal)
		return fault.New(reasonFor(action, refusal.Actual, message), "%s: %d: %s", action, refusal.Actual, message)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(reasonUnreachable, "%s: OpenStack did not answer in time", action)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fault.New(reasonUnreachable, "%s: %s %v: %v", action, network.Op, network.Addr, network.Err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return fault.New(reasonUnreachable, "%s: %v", action, err)
}

// messageOf finds the message, which each service wraps in a key of its own.
func messageOf(refusal gophercloud.ErrUnexpectedResponseCode) (message string) {
	var wrapped map[string]struct{ Message string }
	_ = json.Unmarshal(refusal.Body, &wrapped) // Glance and proxies answer in other forms.
	for _, inner := range wrapped {
		message = cmp.Or(message, inner.Message)
	}
	message = tidy(cmp.Or(message, http.StatusText(refusal.Actual)))
	if refusal.Actual == http.StatusNotAcceptable {
		message += " Groups need OpenStack Stein or later"
	}
	return message
}

func tidy(message string) string {
	return fmt.Sprintf("%.300s", strings.TrimSpace(noise.ReplaceAllString(message, "")))
}

func reasonFor(action string, status int, message string) string {
	switch {
	case status == http.StatusTooManyRequests:
		return provider.ReasonThrottled
	case status >= 500:
		return reasonUnreachable
	case status == http.StatusUnauthorized, action == actionLogIn:
		return reasonCredentialsRefused
	case overQuota.MatchString(message):
		return reasonQuota
	case status == http.StatusForbidden:
		return provider.ReasonPermissionDenied
	case status == http.StatusConflict && !strings.Contains(message, "locked"):
		return provider.ReasonCloudCatchingUp
	}
	return provider.ReasonCloudRefused
}

// didNothing tells whether a call that failed is known not to have taken effect.
func didNothing(err error) bool {
	if failed, ok := errors.AsType[*fault.Caused](err); ok && strings.HasPrefix(failed.Fault.Message, actionLogIn) {
		return true
	}
	network, ok := errors.AsType[*net.OpError](err)
	return fault.From(err, "").Reason != reasonUnreachable || ok && network.Op == "dial"
}

func notFound(err error) bool {
	return gophercloud.ResponseCodeIs(err, http.StatusNotFound) && fault.From(err, "").Reason != reasonCredentialsRefused
}

func ignoreNotFound(err error) error {
	if notFound(err) {
		return nil
	}
	return err
}
