package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/ociimage"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

const nodePath = "PATH=/opt/tools/lab/bin:/opt/tools/bin:/usr/sbin:/usr/bin"

var nodeCount atomic.Int32

// Node is a machine with its own root, network and containerd.
// It sees the host's /usr and the project's tools, read-only.
type Node struct {
	// Name is its host name, and IP its address on the bridge, as eth0.
	Name, IP string

	dir    string
	number int
	init   *process.Process
	pid    string
}

// StartNode boots a bare node: containerd runs, with the pause image, and no kubelet does.
// An empty address picks one in 192.0.2.0/24. Any other is routed to and from the rest of the lab.
func StartNode(t *testing.T, name, address string) *Node {
	t.Helper()
	n := &Node{Name: name, IP: address, number: int(nodeCount.Add(1))}
	n.dir = filepath.Join(os.Getenv(dirVariable), "node"+strconv.Itoa(n.number))
	if address == "" {
		n.IP = fmt.Sprintf("192.0.2.%d", 10+n.number)
	}
	must.Succeed(t, os.MkdirAll(n.Path("/"), 0o755))
	t.Cleanup(func() {
		n.PowerOff()
		if log, err := os.ReadFile(n.Path("/var/log/kubelet.log")); t.Failed() && err == nil {
			t.Logf("the end of %s's kubelet log:\n%s", name, log[max(0, len(log)-2000):])
		}
	})
	n.powerOn(t)
	pause := ImageOf(t, pauseImage, process.InCheckout(".tools", "lab", "bin", "busybox"))
	pause.Config.Entrypoint = append(pause.Config.Entrypoint, "sleep", "2147483647")
	n.Import(t, pause)
	return n
}

// powerOn boots the node from its disk. A kubelet that ran before starts again.
func (n *Node) powerOn(t *testing.T) {
	t.Helper()
	folders, foldersErr := cgroups(os.Getenv(dirVariable))
	tools, toolsErr := filepath.EvalSymlinks(process.InCheckout(".tools"))
	must.Succeed(t, errors.Join(foldersErr, toolsErr))
	var err error
	n.init, err = process.Start(filepath.Join(n.dir, "init.log"), []string{nodePath,
		"NODE_NAME=" + n.Name, "NODE_IP=" + n.IP, "NODE_NUMBER=" + strconv.Itoa(n.number), "NODE_ROOT=" + n.Path("/"),
		"LAB_ADDRESS=" + Address, "LAB_CGROUPS=" + strings.Join(folders, " "), "LAB_TOOLS=" + tools, "PAUSE_IMAGE=" + pauseImage,
	}, process.InCheckout("test", "lab", "power-on.sh"))
	must.Succeed(t, err)
	must.Succeed(t, n.init.Await(t.Context(), func() error {
		child, err := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", n.init.PID()))
		if err != nil {
			return err
		}
		n.pid = strings.TrimSpace(string(child))
		_, err = os.Stat("/proc/" + n.pid + "/root/run/node-is-up")
		return err
	}))
}

// PowerOff kills everything on the node at once. Its disk stays.
func (n *Node) PowerOff() {
	if n.init != nil {
		n.init.Kill()
	}
}

// Path returns where a file on the node's disk is, as the test sees it.
func (n *Node) Path(onNode string) string { return filepath.Join(n.dir, "root", onNode) }

// WriteFile puts a file, and any missing folder, on the node's disk.
func (n *Node) WriteFile(t *testing.T, onNode string, content []byte) {
	t.Helper()
	staged := filepath.Join(n.dir, "staged")
	must.Succeed(t, errors.Join(os.MkdirAll(filepath.Dir(n.Path(onNode)), 0o755), os.WriteFile(staged, content, 0o644), os.Rename(staged, n.Path(onNode))))
}

// Command prepares a command that runs on the node, with kubeadm, kubectl, etcdctl and ctr on its path.
func (n *Node) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--target", n.pid, "--all", "--root", "--wd"}, args...)...)
	cmd.Env = []string{nodePath, "HOME=/"}
	return cmd
}

// Run runs a command on the node, and returns what it printed.
func (n *Node) Run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := n.Command(t.Context(), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s on %s: %v\n%s", strings.Join(args, " "), n.Name, err, output)
	}
	return string(output)
}

// Import gives images to the node's containerd. The lab has no registry to pull from.
func (n *Node) Import(t *testing.T, images ...ociimage.Image) {
	t.Helper()
	for _, image := range images {
		must.Succeed(t, image.Write(n.Path("/var/image.tar")))
		n.ImportArchive(t, n.Path("/var/image.tar"))
		must.Succeed(t, os.Remove(n.Path("/var/image.tar")))
	}
}

// ImportArchive is Import for an image that is already written.
func (n *Node) ImportArchive(t *testing.T, archive string) {
	t.Helper()
	file, err := os.Open(archive)
	must.Succeed(t, err)
	defer file.Close()
	cmd := n.Command(t.Context(), "ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = file
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("importing %s on %s: %v\n%s", archive, n.Name, err, output)
	}
}

// StartKubelet has the node run the kubelet, and restart it whenever it exits, as systemd would.
// The lab's own flags follow args, and so override a config file where the lab needs it.
// The output is in /var/log/kubelet.log.
func (n *Node) StartKubelet(t *testing.T, args ...string) {
	t.Helper()
	n.WriteFile(t, "/etc/kubelet.args", []byte(strings.Join(args, "\n")+"\n"))
}
