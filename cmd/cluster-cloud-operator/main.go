// Command cluster-cloud-operator owns a cluster's cloud components.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "cluster-cloud-operator",
		Short:         "Runs a cluster's cloud-controller-manager, and tells the truth about it",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInstallCommand(),
		newKeepLogCommand(),
		newProvisionCommand(),
		newMergeAzureCredentialsCommand(),
		newMemberCommand(),
		newRenderCommand(),
		newStartCommand(),
		newVersionCommand(),
	)
	return root
}
