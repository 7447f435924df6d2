package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/azure"
)

type injectorFlags struct {
	config, credentialsDir, output string
	dropManagedIdentity            bool
}

// newInjectorCommand is the program that OpenShift's Azure disk and file drivers run from this image, as an init container.
func newInjectorCommand() *cobra.Command {
	var f injectorFlags
	cmd := &cobra.Command{
		Use:           strings.TrimPrefix(cluster.InjectorBinary, "/"),
		Short:         "Write Azure's cloud config with the credentials in it, for the CSI drivers",
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(*cobra.Command, []string) error { return f.run() },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "cloud-config-file-path", "/tmp/cloud-config/cloud.conf", "`file` with the cloud config in JSON")
	flags.StringVar(&f.output, "output-file-path", "/tmp/merged-cloud-config/cloud.conf", "`file` to write")
	flags.StringVar(&f.credentialsDir, "creds-path", "/etc/azure/credentials",
		"`folder` with a file for each key of the credentials Secret; without one, the AZURE_* variables are read")
	flags.BoolVar(&f.dropManagedIdentity, "disable-identity-extension-auth", false, "turn off the machine's managed identity")
	flags.String("enable-azure-workload-identity", "false", "has no effect: the credentials say whether they are a workload identity")
	flags.IntP("v", "v", 0, "has no effect")
	return cmd
}

func (f *injectorFlags) run() error {
	source := f.credentialsDir
	secret, err := readAzureCredentials(source)
	if err != nil {
		return err
	}
	// The drivers of OpenShift 4.18 pass the Secret's keys as variables.
	if len(secret) == 0 {
		source = "the AZURE_* variables, as " + f.credentialsDir + " has no credentials,"
		for _, key := range azure.CredentialKeys {
			secret[key] = os.Getenv(strings.ToUpper(key))
		}
	}
	config, err := cluster.ReadText(f.config)
	if err != nil {
		return err
	}
	merged, err := azure.InjectCredentials(config, secret, f.dropManagedIdentity)
	if err != nil {
		return fmt.Errorf("merging %s into %s: %w", source, f.config, err)
	}
	return writeMergedConfig(f.output, merged)
}
