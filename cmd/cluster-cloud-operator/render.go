package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
)

type renderFlags struct {
	inputFlags
	destDir     string
	steadyState bool
}

func newRenderCommand() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render --cluster-infrastructure-file FILE --dest-dir DIR",
		Short: "Write the bootstrap cloud-controller-manager's static Pod, with no API server",
		Long: `Write the static Pod to DIR/bootstrap and the files that it mounts to DIR/config.
"render run" means the same. An input file may have up to 4 MiB, and a cloud config up to 1 MiB.`,
		ValidArgs: []string{"run"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE:      func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.bind(cmd.Flags())
	cmd.Flags().StringVar(&f.destDir, "dest-dir", "", "`folder` to write to")
	cmd.Flags().BoolVar(&f.steadyState, "steady-state", false, "also write what start would apply to DIR/manifests")
	return cmd
}

func (f *renderFlags) run(cmd *cobra.Command) error {
	if f.infrastructure == "" && len(f.others) == 0 || f.destDir == "" {
		return errors.New("render needs --dest-dir, and Infrastructure from --cluster-infrastructure-file or -f")
	}
	facts, err := f.read(cmd.Context())
	if err != nil {
		return err
	}
	plan := render.SteadyState(facts)
	output, warnings, err := plan.Output(f.steadyState)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning.Message)
	}
	if err := writeOutput(f.destDir, output); err != nil {
		return fmt.Errorf("--dest-dir: %w", err)
	}

	if plan.Platform == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "nothing to render:", plan.WhyNone)
		return nil
	}
	var paths []string
	for _, file := range output.Files {
		paths = append(paths, file.Path)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "platform %s: wrote to %s\n  %s\n", plan.Platform.Type, f.destDir, strings.Join(paths, "\n  "))
	return nil
}
