package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/logkeeper"
)

func newKeepLogCommand() *cobra.Command {
	keeper := logkeeper.Keeper{MaxSize: 10 << 20, Linger: 3 * time.Second}
	cmd := &cobra.Command{
		Use:    "keep-log --from PATTERN --to FILE",
		Short:  "Copy a container's log to a file that outlives its Pod",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if keeper.From == "" || keeper.To == "" {
				return errors.New("keep-log needs --from and --to")
			}
			return keeper.Run(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&keeper.From, "from", "", "`pattern` of the container's log files under /var/log/pods")
	cmd.Flags().StringVar(&keeper.To, "to", "", "`file` to append to; at 10 MiB it becomes FILE.1")
	return cmd
}
