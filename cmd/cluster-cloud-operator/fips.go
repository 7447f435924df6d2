package main

import (
	"crypto/fips140"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// kernelFIPS is 1 on the Nodes of a FIPS cluster, in containers too.
const kernelFIPS = "/proc/sys/crypto/fips_enabled"

// followKernelFIPS starts the program again in FIPS 140-3 mode if the kernel is in it: Go can enter the mode only at the start.
// It is not always on, because it refuses some TLS that private clouds still use.
func followKernelFIPS(file string) error {
	enabled, _ := os.ReadFile(file) // Most kernels have no such file.
	settings := os.Getenv("GODEBUG")
	if strings.TrimSpace(string(enabled)) != "1" || fips140.Enabled() || strings.Contains(settings, "fips140=") {
		return nil
	}
	program, err := os.Executable()
	if err == nil {
		err = os.Setenv("GODEBUG", strings.TrimPrefix(settings+",fips140=on", ","))
	}
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	return fmt.Errorf("the kernel is in FIPS mode, but this program cannot enter it: set GODEBUG=fips140=on: %w", err)
}

// fipsMode names the module in use, for the log.
func fipsMode() string {
	if !fips140.Enabled() {
		return "off"
	}
	return "on, module " + fips140.Version()
}
