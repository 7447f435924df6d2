package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/member"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
)

// memberFlags are those of every `member` command.
type memberFlags struct {
	dataDir string
	timeout time.Duration
}

func newMemberCommand() *cobra.Command {
	var flags memberFlags
	options := member.ControlPlane{Version: os.Getenv(userdata.VersionVariable)}
	cmd := &cobra.Command{
		Use:   "member",
		Short: "Make this instance its member of a StatefulNodeGroup",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&flags.dataDir, "data-dir", "/var/lib/etcd", "`folder` on which the volume is mounted")
	cmd.PersistentFlags().DurationVar(&flags.timeout, "timeout", 0, "how long to wait in all (default: no limit)")

	attach := flags.command("attach", "Take over the member's volume and address", nil)
	attach.Long = `Find this instance's member, wait until the previous instance has let go, attach the member's volume and
network interface, format the volume if it is provably blank, mount it, and route the address.
It can be run again at any point. After a reboot it makes no call to AWS.`
	etcd := flags.command("etcd", "Attach, then start etcd and return once it is a healthy voter",
		func(ctx context.Context, machine *member.Machine) error {
			if err := machine.ResumeEtcd(ctx); err != nil {
				return err
			}
			assigned, err := machine.Claim(ctx)
			if err != nil {
				return err
			}
			return machine.StartEtcd(ctx, assigned, options.Cluster)
		})
	controlPlane := flags.command("control-plane", "Attach, then start kubeadm's control plane and return once it serves",
		func(ctx context.Context, machine *member.Machine) error {
			return startControlPlane(ctx, machine, options)
		})
	maintain := &cobra.Command{
		Use: "maintain", Short: "Renew a master's certificates and finish upgrades; `member control-plane` starts it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			machine, err := flags.machine(cmd)
			if err != nil {
				return err
			}
			return machine.Maintain(cmd.Context(), options)
		},
	}
	for _, start := range []*cobra.Command{etcd, controlPlane, maintain} {
		start.Flags().StringVar(&options.KeysPath, "keys-path", "", "`folder` in SSM Parameter Store with the certificate authorities")
		cobra.CheckErr(start.MarkFlagRequired("keys-path"))
		if start != maintain {
			start.Flags().StringArrayVar(&options.EtcdEndpoints, "join", nil, "client `URL` of an etcd member outside the group; may be repeated")
		}
		if start != etcd {
			start.Flags().BoolVar(&options.ExternalEtcd, "external-etcd", false, "this machine runs no etcd")
		}
	}
	controlPlane.Flags().StringVar(&options.Endpoint, "endpoint", "", "the API's `host:port`")
	cobra.CheckErr(controlPlane.MarkFlagRequired("endpoint"))
	cmd.AddCommand(attach, etcd, controlPlane, maintain)
	return cmd
}

// startControlPlane starts the maintenance as early as it can: after a long time off, the API server needs new certificates first.
func startControlPlane(ctx context.Context, machine *member.Machine, options member.ControlPlane) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	maintain := func() error {
		return machine.StartMaintenance(ctx, self, "member", "maintain", "--data-dir="+machine.DataDir, "--keys-path="+options.KeysPath,
			fmt.Sprint("--external-etcd=", options.ExternalEtcd))
	}
	started := machine.HasStarted()
	if started {
		if err := maintain(); err != nil {
			return err
		}
	}
	assigned, err := machine.Claim(ctx)
	if err != nil {
		return err
	}
	if err := machine.StartControlPlane(ctx, assigned, options); err != nil || started {
		return err
	}
	return maintain()
}

func (f *memberFlags) machine(cmd *cobra.Command) (*member.Machine, error) {
	if !filepath.IsAbs(f.dataDir) {
		return nil, fmt.Errorf("--data-dir %q must be an absolute path", f.dataDir)
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return nil, errors.New("this command mounts a disk and sets routes: run it as root on a member's Linux instance")
	}
	log.SetLogger(logr.Discard()) // Or the client complains that there is none.
	cloud, err := aws.NewHost(cmd.Context())
	if err != nil {
		return nil, err
	}
	return &member.Machine{
		Cloud: cloud, Root: "/", DataDir: f.dataDir, Run: member.Execute, Log: cmd.OutOrStdout(), Pause: 2 * time.Second,
	}, nil
}

// command attaches, and then calls start unless that is nil.
func (f *memberFlags) command(name, short string, start func(context.Context, *member.Machine) error) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		machine, err := f.machine(cmd)
		if err != nil {
			return err
		}
		lock, err := lockMember()
		if err != nil {
			return err
		}
		defer lock.Close()
		ctx := cmd.Context()
		if f.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, f.timeout)
			defer cancel()
		}
		if err := machine.Attach(ctx); err != nil || start == nil {
			return err
		}
		return start(ctx, machine)
	}}
}

// lockMember keeps a second run from formatting a volume that it found blank before the first had formatted it.
func lockMember() (*os.File, error) {
	lock, err := os.OpenFile("/run/cluster-member.lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(errors.New("another `member` command runs on this machine: see `journalctl -u cluster-member`"), lock.Close())
	}
	return lock, nil
}
