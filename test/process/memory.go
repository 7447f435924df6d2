package process

import (
	"fmt"
	"os"
	"strings"
)

// Memory is a Linux process's resident memory in MiB: now, at its highest, and the part that is not a copy of its binary.
type Memory struct{ Resident, Peak, Anonymous float64 }

// Memory fails once the process has ended.
func (p *Process) Memory() (Memory, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return Memory{}, err
	}
	var memory Memory
	for field, value := range map[string]*float64{"VmRSS:": &memory.Resident, "VmHWM:": &memory.Peak, "RssAnon:": &memory.Anonymous} {
		_, rest, _ := strings.Cut(string(status), field)
		if _, err := fmt.Sscan(rest, value); err != nil {
			return Memory{}, fmt.Errorf("reading %s: %w", field, err)
		}
		*value /= 1024
	}
	return memory, nil
}
