package main

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/lifecycle"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/clouds"
)

func newClusterCommand() *cobra.Command {
	options := &lifecycle.Options{Pause: 3 * time.Second, Connect: clouds.New(clouds.Options{})}
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Create, reach, upgrade or delete a whole cluster from one file",
		Long: `Create, reach, upgrade or delete a whole cluster on AWS, with your own credentials. The cloud's tags are the only state,
so each command can be interrupted and run again. The file may have up to 4 MiB.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	const file = "`file` with the Cluster, which NodeGroups may follow"
	cmd.AddCommand(
		onFile(newCreateCommand(options), options, file, 30*time.Minute), onFile(newKubeconfigCommand(options), options, file, 30*time.Minute),
		onFile(newUpgradeCommand(options), options, file, 3*time.Hour), onFile(newDeleteCommand(options), options, file, 30*time.Minute))
	return cmd
}

// onFile gives a command the flags that fill in the options.
func onFile(cmd *cobra.Command, options *lifecycle.Options, usage string, timeout time.Duration) *cobra.Command {
	var paths []string
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, usage)
	cmd.Flags().DurationVar(&timeout, "timeout", timeout, "how long to wait in all")
	cmd.Args = cobra.NoArgs
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if len(paths) != 1 {
			return fmt.Errorf("%s %s needs -f, once", cmd.Parent().Name(), cmd.Name())
		}
		log.SetLogger(logr.Discard()) // Or the client complains that there is none.
		options.Path, options.Timeout, options.Out, options.Warnings = paths[0], timeout, cmd.OutOrStdout(), cmd.ErrOrStderr()
		return nil
	}
	return cmd
}

func newUpgradeCommand(options *lifecycle.Options) *cobra.Command {
	var how lifecycle.UpgradeOptions
	cmd := &cobra.Command{
		Use:   "upgrade -f FILE",
		Short: "Upgrade the cluster to the version of Kubernetes in FILE",
		RunE:  func(cmd *cobra.Command, _ []string) error { return lifecycle.Upgrade(cmd.Context(), *options, how) },
	}
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "check, print the plan, and change nothing")
	cmd.Flags().BoolVar(&how.Wait, "wait", true, "if false, return once the operator has been told")
	return cmd
}

func newCreateCommand(options *lifecycle.Options) *cobra.Command {
	how := lifecycle.CreateOptions{Version: buildVersion()}
	cmd := &cobra.Command{
		Use:   "create -f FILE",
		Short: "Make the cluster in FILE, and wait until its Nodes are Ready",
		RunE:  func(cmd *cobra.Command, _ []string) error { return lifecycle.Create(cmd.Context(), *options, how) },
	}
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "check everything, print what would change, and change nothing")
	cmd.Flags().BoolVar(&how.Wait, "wait", true, "if false, return once the cloud's objects exist; a later run finishes the rest")
	return cmd
}

func newKubeconfigCommand(options *lifecycle.Options) *cobra.Command {
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "kubeconfig -f FILE",
		Short: "Print a short-lived kubeconfig for an admin",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Out = cmd.ErrOrStderr()
			text, err := lifecycle.Kubeconfig(cmd.Context(), *options, lifetime)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&lifetime, "ttl", 8*time.Hour, "how long it is valid")
	return cmd
}

func newDeleteCommand(options *lifecycle.Options) *cobra.Command {
	var how lifecycle.DeleteOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete -f FILE",
		Short: "List what the cluster has in the cloud, ask, and delete it but for its data",
		RunE: func(cmd *cobra.Command, _ []string) error {
			how.Confirm = func(name string) error { return confirm(cmd, yes, "Delete cluster "+name, "deleted") }
			return lifecycle.Delete(cmd.Context(), *options, how)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&how.Data, "delete-data", false, "destroy etcd's volumes, the backups in the cluster's own bucket and its keys too")
	return cmd
}

// confirm asks, unless the answer is given.
func confirm(cmd *cobra.Command, given bool, question, done string) error {
	if given {
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s? Type yes: ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "yes" || answer == "y" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return fmt.Errorf("nothing was %s: answer yes, or pass --yes", done)
}
