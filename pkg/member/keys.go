package member

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"path"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// keys are PEM files by their path in kubeadm's pki folder, which is also their path in the cloud's store.
type keys map[string]string

func (m *Machine) fetchKeys(ctx context.Context, folder string, names ...string) (keys, error) {
	fetched := keys{}
	for _, name := range names {
		err := m.await(ctx, func() (err error) {
			fetched[name], err = m.Cloud.Secret(ctx, path.Join(folder, name))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return fetched, nil
}

func (m *Machine) writeKeys(dir string, files keys) error {
	for name, content := range files {
		if err := m.write(path.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

// issue returns a new certificate and key for both ends of a connection, signed by the CA in <ca>.crt and <ca>.key.
// It lasts as long as the CA: a member must not fail because its machine lived long.
func (k keys) issue(ca string, subject pkix.Name, names ...string) (certificate, key []byte, err error) {
	signer, err := tls.X509KeyPair([]byte(k[ca+".crt"]), []byte(k[ca+".key"]))
	if err != nil {
		return nil, nil, fault.Invalid("KeyInvalid", "%s.crt and %[1]s.key are not a certificate and its key in PEM: %v", ca, err)
	}
	if !signer.Leaf.IsCA || time.Now().After(signer.Leaf.NotAfter) {
		return nil, nil, fault.Invalid("KeyInvalid", "%s.crt is not a certificate authority, or has expired", ca)
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: subject, NotBefore: signer.Leaf.NotBefore, NotAfter: signer.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	if certificate, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return certificate, key, err
}

// issuePeer adds etcd/peer.crt and etcd/peer.key, and returns a client that uses them. The machine's first address
// must be in the certificate: etcd dials from there, and a peer checks the source of a connection against it.
func (k keys) issuePeer(seat *stateful.Seat, moreNames ...string) (*etcd.Client, error) {
	names := append([]string{seat.Address.Addr().String(), seat.PrimaryAddress.String()}, moreNames...)
	certificate, key, err := k.issue("etcd/ca", pkix.Name{CommonName: seat.Name}, names...)
	if err != nil {
		return nil, err
	}
	k["etcd/peer.crt"], k["etcd/peer.key"] = string(certificate), string(key)
	return etcd.NewClient([]byte(k["etcd/ca.crt"]), certificate, key)
}
