package member

import (
	"context"
	"crypto/x509/pkix"
	"path"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

type keys pki.Keys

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

// issue returns a certificate that lasts as long as the CA: a member must not fail because its machine lived long.
func (k keys) issue(ca string, subject pkix.Name, names ...string) (certificate, key []byte, err error) {
	return pki.Keys(k).Issue(pki.Request{CA: ca, Subject: subject, Names: names})
}

// issuePeer adds etcd/peer.crt and etcd/peer.key, and returns a client that uses them. The machine's first address
// must be in the certificate: etcd dials from there, and a peer checks the source of a connection against it.
func (k keys) issuePeer(assigned *stateful.Assignment, moreNames ...string) (*etcd.Client, error) {
	names := append([]string{assigned.Address.Addr().String(), assigned.PrimaryAddress.String()}, moreNames...)
	certificate, key, err := k.issue("etcd/ca", pkix.Name{CommonName: assigned.Name}, names...)
	if err != nil {
		return nil, err
	}
	k["etcd/peer.crt"], k["etcd/peer.key"] = string(certificate), string(key)
	return etcd.NewClient([]byte(k["etcd/ca.crt"]), certificate, key)
}
