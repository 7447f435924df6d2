package member

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	// configDir is where the user data writes the configs, with placeholders.
	configDir = "/etc/clustercloud"

	etcdDir, etcdUnit = "/etc/etcd", "etcd.service"
	// EtcdConfig is what the unit starts etcd with.
	EtcdConfig = etcdDir + "/etcd.yaml"
)

// Cluster is how a machine finds what its member belongs to.
type Cluster struct {
	// KeysPath is the folder in the cloud's store that has the certificate authorities.
	KeysPath string
	// EtcdEndpoints are members outside the group, to join through.
	EtcdEndpoints []string
}

// ResumeEtcd starts an etcd that has run on this machine. All that it needs is on the disks, so it waits for no cloud.
func (m *Machine) ResumeEtcd(ctx context.Context) error {
	if _, err := os.Stat(m.path(EtcdConfig)); err == nil && m.hasEtcdData() {
		return m.startEtcdUnit(ctx)
	}
	return nil
}

func (m *Machine) startEtcdUnit(ctx context.Context) error {
	_, err := m.Run(ctx, "systemctl", "start", "--no-block", etcdUnit)
	return err
}

// StartEtcd starts etcd on the attached volume, and returns once it is a healthy voter.
func (m *Machine) StartEtcd(ctx context.Context, assigned *stateful.Assignment, cluster Cluster) error {
	pki, err := m.fetchKeys(ctx, cluster.KeysPath, stateful.KeyFiles(v1alpha1.RoleEtcd, true)...)
	if err != nil {
		return err
	}
	client, err := pki.issuePeer(assigned)
	if err != nil {
		return err
	}
	// One file, so that an etcd that runs never reads a certificate with another's key. The CA's key stays in memory.
	if err := m.writeKeys(etcdDir, keys{"ca.crt": pki["etcd/ca.crt"], "member.pem": pki["etcd/peer.crt"] + pki["etcd/peer.key"]}); err != nil {
		return err
	}
	restores, err := m.restoreSnapshot(ctx, assigned, pki)
	if err != nil {
		return err
	}
	err = m.runEtcd(ctx, assigned, client, cluster.EtcdEndpoints, restores, func(b bootstrap) error {
		config, err := m.fill(path.Join(configDir, "etcd.yaml"), assigned, append(b.placeholders(), "${ETCD_DIR}", m.path(etcdDir))...)
		if err != nil {
			return err
		}
		for _, setting := range b.restoreSettings() {
			config = regexp.MustCompile("(?m)^"+setting[0]+":.*$").ReplaceAllString(config, "") + "\n" + setting[0] + ": " + setting[1] + "\n"
		}
		if err := m.write(EtcdConfig, config); err != nil {
			return err
		}
		return m.startEtcdUnit(ctx)
	})
	if err != nil {
		return err
	}
	return m.markStarted(ctx, assigned)
}

// markStarted tells the cloud that the member has served, where someone waits for that.
func (m *Machine) markStarted(ctx context.Context, assigned *stateful.Assignment) error {
	if !assigned.Founder {
		return m.markRestored(ctx, assigned)
	}
	m.say("the cluster is initialised: letting the other members join")
	return m.await(ctx, func() error { return m.Cloud.MarkFounded(ctx, assigned) })
}

// bootstrap is what etcd needs to know when it has no data.
type bootstrap struct {
	cluster, state string
	// restoreID is set for the member that starts from a snapshot.
	restoreID string
	hasData   bool
}

func (b bootstrap) placeholders() []string {
	return []string{"${INITIAL_CLUSTER}", b.cluster, "${INITIAL_CLUSTER_STATE}", b.state}
}

// runEtcd calls start whenever etcd needs another config, until it is a healthy voter.
func (m *Machine) runEtcd(ctx context.Context, assigned *stateful.Assignment, client *etcd.Client, outside []string, restores bool,
	start func(bootstrap) error,
) error {
	others := slices.Clone(outside)
	for _, peer := range assigned.Peers {
		others = append(others, etcd.ClientURL(peer))
	}
	var started bootstrap
	return m.await(ctx, func() error {
		wanted, err := m.planBootstrap(ctx, assigned, client, others, restores)
		if err != nil {
			return err
		}
		// A restore's settings stay, since etcd may be about to start with them.
		if wanted != started && (started.restoreID == "" || !wanted.hasData) {
			if err := start(wanted); err != nil {
				return err
			}
			started = wanted
		}
		if !wanted.hasData {
			return fmt.Errorf("etcd has not written to %s yet", m.DataDir)
		}
		return m.becomeVoter(ctx, assigned, client, others)
	})
}

func (m *Machine) hasEtcdData() bool { return m.hasFile("member/wal/*.wal") }

// hasFile looks on the volume.
func (m *Machine) hasFile(pattern string) bool {
	found, _ := filepath.Glob(m.path(m.DataDir, pattern)) // A pattern that is bad matches nothing.
	return len(found) > 0
}

// planBootstrap decides between carrying on, initialising and joining.
//
// The right to initialise goes with one volume, not with a machine, and nobody joins until it has been given up.
// So a founder that has no data can have no followers, and one that has data only ever carries on. A founder that
// knows of members outside its group only joins.
func (m *Machine) planBootstrap(
	ctx context.Context, assigned *stateful.Assignment, client *etcd.Client, others []string, restores bool,
) (bootstrap, error) {
	alone := assigned.Name + "=" + etcd.PeerURL(assigned.Address.Addr())
	// Should the data vanish, this makes etcd fail where "new" would start an empty cluster.
	resume := bootstrap{cluster: alone, state: "existing", hasData: true}
	if m.hasEtcdData() {
		return resume, nil
	}
	if restores {
		return bootstrap{cluster: alone, state: "new", restoreID: assigned.RestoreID}, nil
	}
	if err := m.awaitFounder(ctx, assigned); err != nil {
		return bootstrap{}, err
	}
	cluster, err := client.Survey(ctx, others)
	switch {
	case m.hasEtcdData():
		return resume, nil
	case err != nil && assigned.Founder && len(others) == len(assigned.Peers) && !fault.From(err, "").Permanent:
		return bootstrap{cluster: alone, state: "new"}, nil
	case err != nil:
		return bootstrap{}, err
	}
	members, own := cluster.Members, cluster.At(assigned.Address.Addr())
	// A voter that came back empty would have forgotten its votes and the writes that it acknowledged.
	if i := slices.IndexFunc(members, func(entry etcd.Member) bool {
		return entry.Name == assigned.Name || own != nil && entry.ID == own.ID && entry.Name != ""
	}); i >= 0 {
		return bootstrap{}, fault.Invalid("DataLost", "etcd member %s has run before, and volume %s does not have its data: "+
			"run `etcdctl member remove %x`, and it joins afresh", members[i], assigned.VolumeID, members[i].ID)
	}
	if own == nil {
		members, err = client.AddLearner(ctx, cluster, etcd.PeerURL(assigned.Address.Addr()))
		if err != nil {
			return bootstrap{}, fmt.Errorf("joining etcd as a learner: %w", err)
		}
		m.say("joined etcd as a learner")
	}
	return bootstrap{cluster: initialCluster(members, assigned), state: "existing"}, nil
}

// awaitFounder fails while another member is initialising the cluster.
func (m *Machine) awaitFounder(ctx context.Context, assigned *stateful.Assignment) error {
	if assigned.AwaitsFounder == "" {
		return nil
	}
	fresh, err := m.Cloud.Claim(ctx)
	if err != nil {
		return err
	}
	assigned.AwaitsFounder = fresh.AwaitsFounder
	if assigned.AwaitsFounder != "" {
		return fmt.Errorf("%s has not initialised the cluster yet", assigned.AwaitsFounder)
	}
	return nil
}

func initialCluster(members []etcd.Member, assigned *stateful.Assignment) string {
	var pairs []string
	for _, member := range members {
		name := cmp.Or(member.Name, fmt.Sprintf("%x", member.ID))
		if slices.Contains(member.PeerURLs, etcd.PeerURL(assigned.Address.Addr())) {
			name = assigned.Name
		}
		for _, url := range member.PeerURLs {
			pairs = append(pairs, name+"="+url)
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

func (m *Machine) becomeVoter(ctx context.Context, assigned *stateful.Assignment, client *etcd.Client, others []string) error {
	cluster, err := client.Survey(ctx, append([]string{etcd.ClientURL(assigned.Address.Addr())}, others...))
	if err != nil {
		return err
	}
	own := cluster.At(assigned.Address.Addr())
	switch {
	case own == nil:
		return fault.Invalid("MemberRemoved", "etcd has removed the member whose data is on volume %s, and never takes it back: "+
			"set discardVolumeID on the member", assigned.VolumeID)
	case own.Learner:
		if err := client.Promote(ctx, cluster, own.ID); err != nil {
			return fmt.Errorf("getting a vote: %w", err)
		}
		return fmt.Errorf("etcd member %s has got its vote", assigned.Name)
	case own.Trouble != "":
		return fmt.Errorf("etcd member %s: %s", assigned.Name, own.Trouble)
	}
	if assigned.RestoreID != "" {
		if err := m.checkRestored(ctx, client, cluster); err != nil {
			return err
		}
	}
	m.say("etcd member %s is healthy, as one of %d voters", assigned.Name, len(cluster.Voters()))
	return nil
}
