package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/azure"
)

type mergeFlags struct {
	config, credentialsDir, output string
	stackHub                       bool
}

func newMergeAzureCredentialsCommand() *cobra.Command {
	var f mergeFlags
	cmd := &cobra.Command{
		Use:   "merge-azure-credentials --cloud-config-file FILE --credentials-dir DIR --output-file FILE",
		Short: "Write Azure's cloud config with the credentials in it (an init container runs this)",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return f.run() },
	}
	cmd.Flags().StringVar(&f.config, "cloud-config-file", "", "`file` with the cloud config in JSON")
	cmd.Flags().StringVar(&f.credentialsDir, "credentials-dir", "", "`folder` with a file for each key of the credentials Secret")
	cmd.Flags().StringVar(&f.output, "output-file", "", "`file` to write, in a folder that only the pod can reach")
	cmd.Flags().BoolVar(&f.stackHub, "stack-hub", false, "follow the rules of Azure Stack Hub")
	return cmd
}

func (f *mergeFlags) run() error {
	if f.config == "" || f.credentialsDir == "" || f.output == "" {
		return errors.New("merge-azure-credentials needs --cloud-config-file, --credentials-dir and --output-file")
	}
	config, err := cluster.ReadText(f.config)
	if err != nil {
		return err
	}
	secret, err := readAzureCredentials(f.credentialsDir)
	if err != nil {
		return err
	}
	merged, err := azure.MergeCredentials(config, secret, f.stackHub)
	if err != nil {
		return fmt.Errorf("merging %s into %s: %w", f.credentialsDir, f.config, err)
	}
	return writeMergedConfig(f.output, merged)
}

// readAzureCredentials returns the keys that a mounted Secret has.
func readAzureCredentials(dir string) (cluster.Data, error) {
	secret := cluster.Data{}
	for _, key := range azure.CredentialKeys {
		content, err := cluster.ReadText(filepath.Join(dir, key))
		if err == nil {
			secret[key] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return secret, nil
}

// writeMergedConfig lets any user read the file, since the next container's image may run as another.
// That container does not start until this has succeeded, so it never sees half a file.
func writeMergedConfig(path, config string) error { return os.WriteFile(path, []byte(config), 0o644) }
