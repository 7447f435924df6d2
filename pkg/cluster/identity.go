package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Identity tells apart clusters of the same name. Both parts are digests, and empty if not known.
type Identity struct {
	// UID is of the namespace kube-system. Files do not have it.
	UID string
	// Endpoint is of the API server's address, in which a cluster that was restored beside its original differs.
	Endpoint string
}

// String is empty unless the cluster is known.
func (i Identity) String() string {
	if i.UID == "" {
		return ""
	}
	return i.UID + i.Endpoint
}

// ReadIdentity returns as much of the cluster's identity as can be read.
func (f *Facts) ReadIdentity(ctx context.Context, from Getter) (identity Identity, err error) {
	if host, port := f.APIServer(); host != "" {
		identity.Endpoint = Digest(net.JoinHostPort(strings.ToLower(host), port))
	}
	var namespace corev1.Namespace
	_, err = getOptional(ctx, from, client.ObjectKey{Name: metav1.NamespaceSystem}, &namespace)
	identity.UID = Digest(string(namespace.UID))
	return identity, err
}

// Digest shortens text for a tag in the cloud. That of nothing is nothing.
func Digest(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
