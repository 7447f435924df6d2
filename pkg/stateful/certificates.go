package stateful

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
)

const (
	day, year = 24 * time.Hour, 365 * 24 * time.Hour
	// RenewClientsWithin is how long before their end the client certificates for etcd are renewed.
	RenewClientsWithin = 120 * day
	// storedClient is what masters on an external etcd show to it.
	storedClient = "apiserver-etcd-client.crt"
	// certManagerAnnotation is on a Secret that cert-manager renews.
	certManagerAnnotation = "cert-manager.io/certificate-name"
)

// certificate is one whose end would stop the cluster, or the operator.
type certificate struct {
	*x509.Certificate
	what string
	// With less than warning left it is a warning, and with less than problem a problem.
	warning, problem time.Duration
	reason, fix      string
}

// Renewal is a client certificate for etcd that the operator renews.
type Renewal struct {
	certificate
	// secret holds it, or else the cloud's store does.
	secret *corev1.Secret
}

func (o *Observation) observeCertificates(ctx context.Context, from cluster.Getter) {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: ClientSecretName(o.Group)}
	if o.Group.RunsEtcd() && from.Get(ctx, key, &secret) == nil {
		ca := string(secret.Data["ca.crt"])
		o.addAuthority("etcd's CA", ca)
		o.addClient("the client certificate in "+cluster.Describe(&secret, key), string(secret.Data[corev1.TLSCertKey]), ca, &secret)
	}
	if o.Group.Spec.Role != v1alpha1.RoleControlPlane {
		return
	}
	var root corev1.ConfigMap
	if from.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.RootCA}, &root) == nil {
		o.addAuthority("the cluster's CA", root.Data[cluster.RootCAKey])
	}
	stored, err := o.provider.ReadKeys(ctx, o.Group, "front-proxy-ca.crt", "etcd/ca.crt", storedClient)
	o.addAuthority("the front proxy's CA", stored["front-proxy-ca.crt"])
	if !o.Group.RunsEtcd() {
		o.addAuthority("etcd's CA", stored["etcd/ca.crt"])
		o.addClient("the stored "+storedClient, stored[storedClient], stored["etcd/ca.crt"], nil)
		o.checkCopies(pki.Parse(stored[storedClient]))
	}
	if err != nil && !o.Group.RunsEtcd() {
		o.CloudWarnings = append(o.CloudWarnings, fault.New("NotChecked", "the stored %s is neither checked nor renewed: give the operator "+
			"iam/renewal-policy.json. %v", storedClient, err))
	}
	for _, m := range o.Members {
		o.addServer(m)
	}
}

func (o *Observation) addAuthority(what, text string) {
	if parsed := pki.Parse(text); parsed != nil {
		o.certificates = append(o.certificates, certificate{parsed, what, 180 * day, 30 * day, "AuthorityExpiring",
			"nothing renews a CA, and the cluster stops then: see docs/certificates.md"})
	}
}

func (o *Observation) addClient(what, text, ca string, secret *corev1.Secret) {
	parsed, authority := pki.Parse(text), pki.Parse(ca)
	if parsed == nil || authority == nil || !parsed.NotAfter.Before(authority.NotAfter) {
		return
	}
	c := certificate{
		parsed, what, 90 * day, 30 * day, "CertificateExpiring", "give the operator iam/renewal-policy.json, or renew it yourself",
	}
	if secret != nil && (len(secret.OwnerReferences) > 0 || secret.Annotations[certManagerAnnotation] != "") {
		life := parsed.NotAfter.Sub(parsed.NotBefore)
		c.warning, c.problem, c.fix = life/6, life/12, "see the controller that keeps that Secret"
	} else if parsed.NotAfter.Sub(o.Now) < RenewClientsWithin {
		o.renewals = append(o.renewals, Renewal{c, secret})
	}
	o.certificates = append(o.certificates, c)
}

// EtcdClientAnnotation on a master's Node says when its copy of the certificate for an external etcd ends.
const EtcdClientAnnotation = "clustercloud.io/etcd-client-expires-at"

// checkCopies finds the masters that may not have the stored certificate. A master of an earlier release neither fetches it nor
// annotates its Node.
func (o *Observation) checkCopies(stored *x509.Certificate) {
	for _, m := range o.Members {
		for _, node := range o.nodesOf(m) {
			end, err := time.Parse(time.RFC3339, node.Annotations[EtcdClientAnnotation])
			if err == nil {
				o.certificates = append(o.certificates, certificate{&x509.Certificate{NotAfter: end}, "member " + m.Name + "'s copy of " + storedClient,
					90 * day, 30 * day, "CertificateExpiring", "see `journalctl -u cluster-member-maintenance` on " + m.Instance.ID})
			} else if stored != nil && !m.Instance.LaunchedAt.IsZero() && m.Instance.LaunchedAt.Before(stored.NotBefore) {
				o.CloudWarnings = append(o.CloudWarnings, fault.New("CertificateExpiring", "the stored %s was renewed at %s, and member %s keeps "+
					"the earlier one, which ends within 120 days of that: give the group this release's program", storedClient,
					stored.NotBefore.UTC().Format(time.RFC3339), m.Name))
			}
		}
	}
}

// addServer is for a certificate that the machine renews by itself, with a third of its time left. One that does not, such as a
// machine of an earlier release, is replaced shortly before it ends.
func (o *Observation) addServer(m Member) {
	served, validity := o.APIServers[m.Name].Certificate, min(o.kubeadm.CertificateValidity(), year)
	if served == nil || m.Instance == nil {
		return
	}
	last := validity / 26
	o.certificates = append(o.certificates,
		certificate{served, "the API server's certificate of member " + m.Name, validity / 4, validity / 12,
			"CertificateExpiring", fmt.Sprintf("%s has not renewed it, and is replaced from %s: see `journalctl -u cluster-member-maintenance` "+
				"there, or give the group this release's program", m.Instance.ID, served.NotAfter.Add(-last).UTC().Format(time.RFC3339))})
	m.Instance.Outdated = m.Instance.Outdated || served.NotAfter.Sub(o.Now) < last
}

func (o *Observation) checkCertificates() (problems, warnings []*fault.Fault) {
	for _, c := range o.certificates {
		left, verb := c.NotAfter.Sub(o.Now), "expires"
		if left < 0 {
			verb = "expired"
		}
		finding := fault.New(c.reason, "%s %s at %s: %s", c.what, verb, c.NotAfter.UTC().Format(time.RFC3339), c.fix)
		if left < c.problem {
			problems = append(problems, finding)
		} else if left < c.warning {
			warnings = append(warnings, finding)
		}
	}
	return problems, warnings
}

// firstExpiry is nil if no certificate was seen.
func (o *Observation) firstExpiry() *metav1.Time {
	if len(o.certificates) == 0 {
		return nil
	}
	return new(metav1.NewTime(slices.MinFunc(o.certificates, func(a, b certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter))
}

// renew reads the key of etcd's CA only now, and does not keep it.
func (a Actor) renew(ctx context.Context, o *Observation, r Renewal) error {
	keys, err := o.provider.ReadKeys(ctx, o.Group, "etcd/ca.crt", "etcd/ca.key")
	if err != nil {
		return err
	}
	renewed, err := keys.Renew("etcd/ca", r.Certificate, o.Now.Add(year))
	if err != nil {
		return err
	}
	if r.secret == nil {
		return o.provider.ReplaceCertificate(ctx, a.Gate, o.Group, storedClient, string(renewed))
	}
	return a.Gate("renew "+r.what, func() error {
		secret := r.secret.DeepCopy()
		secret.Data[corev1.TLSCertKey] = renewed
		return a.Client.Update(ctx, secret)
	})
}
