package machines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/member"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

const dataDir = "/var/lib/etcd"

// Etcd boots the instances of a cluster whose groups all have the role Etcd, in a network on loopback. Each runs the
// product's own code on the files of its user data, and the real etcd. A volume is a folder, and mounting it a link.
type Etcd struct {
	Sim     *awssim.Sim
	Network *awssim.Network
	// Dir gets the machines' disks and the volumes.
	Dir string
	Log io.Writer
	// Program is etcd's name among the tools.
	Program string
	// Runs tells whether a member's etcd is to be up at this moment.
	Runs func(name string) bool

	// mounted has a *sync.Mutex for each volume.
	mounted sync.Map
}

// Volume returns the folder that stands for a volume.
func (e *Etcd) Volume(id string) string { return filepath.Join(e.Dir, id) }

// Run follows the cloud until stop is called.
func (e *Etcd) Run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		powerOff := map[string]context.CancelFunc{}
		for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			instances, err := e.Sim.Instances(ctx, "kubernetes.io/cluster/"+e.Network.ClusterID, "owned")
			if err != nil {
				continue
			}
			for id, off := range powerOff {
				if !slices.ContainsFunc(instances, func(i awssim.Instance) bool { return i.ID == id }) {
					off()
				}
			}
			for _, instance := range instances {
				if powerOff[instance.ID] == nil {
					powered, off := context.WithCancel(ctx)
					powerOff[instance.ID] = off
					running.Go(func() { e.live(powered, instance.ID, instance.Group) })
				}
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// live is one machine from its launch until its power is cut.
func (e *Etcd) live(ctx context.Context, id, group string) {
	var unit sync.WaitGroup
	var started sync.Once
	config := e.Sim.Config(e.Sim.MemberKey(e.Network.ClusterID, group))
	m := &member.Machine{
		Cloud: aws.HostOf(config, id), Root: filepath.Join(e.Dir, id), DataDir: dataDir, Log: e.Log, Pause: 300 * time.Millisecond,
	}
	assigned, err := m.Claim(ctx)
	if err != nil {
		return
	}
	lock, _ := e.mounted.LoadOrStore(assigned.VolumeID, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	defer unit.Wait()

	// Connections to loopback come from here, as a real machine's come from its first interface.
	assigned.PrimaryAddress = netip.MustParseAddr("127.0.0.1")
	m.Run = func(_ context.Context, program string, _ ...string) (string, error) {
		if program != "systemctl" {
			return "", fmt.Errorf("the machine has no %s", program)
		}
		started.Do(func() { unit.Go(func() { e.supervise(ctx, m.Root, assigned.Name) }) })
		return "", nil
	}
	err = e.prepare(ctx, m, assigned)
	for again := err == nil; again; again = err != nil && ctx.Err() == nil {
		err = m.StartEtcd(ctx, assigned, member.Cluster{KeysPath: "/clustercloud/" + e.Network.ClusterID, EtcdEndpoints: joinFlags(m.Root)})
		if err != nil {
			fmt.Fprintf(e.Log, "%s on %s: %v\n", assigned.Name, id, err)
			time.Sleep(m.Pause)
		}
	}
	<-ctx.Done()
}

var joinFlag = regexp.MustCompile(`--join=(\S+)`)

func joinFlags(root string) (endpoints []string) {
	unit, _ := os.ReadFile(filepath.Join(root, "/etc/systemd/system/cluster-member.service")) // Without it there are none.
	for _, match := range joinFlag.FindAllStringSubmatch(string(unit), -1) {
		endpoints = append(endpoints, match[1])
	}
	return endpoints
}

func (e *Etcd) prepare(ctx context.Context, m *member.Machine, assigned *stateful.Assignment) error {
	files, err := e.Sim.CloudConfigFiles(ctx, e.Network.ClusterID+"-"+assigned.Name)
	for path, content := range files {
		path = filepath.Join(m.Root, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	mountPoint := filepath.Join(m.Root, dataDir)
	err = errors.Join(err, m.Cloud.MarkFormatted(ctx, assigned),
		os.MkdirAll(filepath.Join(e.Volume(assigned.VolumeID), "lost+found"), 0o700), os.MkdirAll(filepath.Dir(mountPoint), 0o700),
		os.Symlink(e.Volume(assigned.VolumeID), mountPoint))
	if err != nil {
		fmt.Fprintf(e.Log, "booting %s: %v\n", assigned.Name, err)
	}
	return err
}

// supervise keeps etcd running, as its unit does, and kills it without warning.
func (e *Etcd) supervise(ctx context.Context, root, name string) {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if !e.Runs(name) {
			continue
		}
		etcd, err := process.Start(filepath.Join(root, "etcd.log"), nil, process.InCheckout(".tools", "bin", e.Program), "--config-file",
			filepath.Join(root, member.EtcdConfig))
		if err != nil {
			fmt.Fprintf(e.Log, "starting etcd: %v\n", err)
			return
		}
		for ctx.Err() == nil && e.Runs(name) && !etcd.Exited() {
			time.Sleep(50 * time.Millisecond)
		}
		if etcd.Exited() {
			fmt.Fprintf(e.Log, "etcd %s exited: %.400s\n", name, etcd.Tail(1))
		}
		etcd.Kill()
	}
}
