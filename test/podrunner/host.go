package podrunner

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"sync"
)

// ServeHTTP is the part of a kubelet's API that serves logs, at /containerLogs/NAMESPACE/POD/CONTAINER.
func (r *Runner) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	fmt.Fprint(w, r.Log(path.Base(path.Dir(request.URL.Path))))
}

// canNameHost is false where users may not make namespaces. All Pods then have this machine's host name.
var canNameHost = sync.OnceValue(func() bool {
	program, args := onHost("test", "true", nil)
	return exec.Command(program, args...).Run() == nil
})

// onHost gives a command its Node's host name, as the host's network does. A CCM puts that name into its Lease.
func onHost(node, program string, args []string) (string, []string) {
	const script = `PATH="$1" hostname "$2" && shift 2 && exec "$@"`
	return "unshare", append([]string{"--map-root-user", "--uts", "/bin/sh", "-c", script, "sh", os.Getenv("PATH"), node, program}, args...)
}
