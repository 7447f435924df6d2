package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// What OpenShift's installer writes, which the CSI drivers pass on as it is.
const installersAzureConfig = `{
	"cloud": "AzurePublicCloud",
	"tenantId": "of-the-installer",
	"aadClientId": "",
	"aadClientSecret": "",
	"aadClientCertPath": "",
	"useManagedIdentityExtension": true,
	"resourceGroup": "demo-rg",
	"vmType": "",
	"cloudProviderBackoffExponent": 0,
	"cloudProviderBackoffDuration": 6,
	"excludeMasterFromStandardLB": false,
	"disableOutboundSNAT": null
}`

// Set PEER_INJECTOR to OpenShift's own program to hold it to the same results.
func TestTheInjectorServesTheCSIDrivers(t *testing.T) {
	injector := filepath.Join(t.TempDir(), cluster.InjectorBinary)
	must.Succeed(t, os.Symlink(must.Get(process.Operator()), injector))
	peer := os.Getenv("PEER_INJECTOR")
	if peer != "" {
		injector = peer
	}
	type changes = map[string]any
	const disable, password = "--disable-identity-extension-auth", `hunter2~"<\`
	secret := cluster.Data{"azure_client_id": "client", "azure_client_secret": password, "azure_tenant_id": "tenant"}
	token := cluster.Data{"azure_client_id": "client", "azure_federated_token_file": "/token", "azure_tenant_id": "tenant"}
	withSecret := changes{"aadClientId": "client", "aadClientSecret": password, "useManagedIdentityExtension": false}
	withToken := changes{"aadClientId": "client", "tenantId": "tenant", "aadFederatedTokenFile": "/token",
		"useFederatedWorkloadIdentityExtension": true, "useManagedIdentityExtension": false}

	for name, test := range map[string]struct {
		files, variables cluster.Data
		flag             string
		want             changes
		refusal          string
	}{
		"a secret in files":           {files: secret, flag: disable, want: withSecret},
		"a token in files":            {files: token, flag: disable, want: withToken},
		"a secret in variables":       {variables: secret, flag: disable, want: withSecret},
		"a token in variables":        {variables: token, flag: disable, want: withToken},
		"files before variables":      {files: token, variables: secret, flag: disable, want: withToken},
		"the managed identity stays":  {files: secret, flag: "-v=2", want: changes{"aadClientId": "client", "aadClientSecret": password}},
		"no credentials":              {flag: disable, refusal: "azure_client_id"},
		"neither secret nor identity": {files: cluster.Data{"azure_client_id": "client"}, flag: disable, refusal: "azure_client_secret"},
	} {
		if peer != "" && test.files == nil && test.variables != nil {
			continue // Only its older releases read variables.
		}
		dir := t.TempDir()
		config, output := filepath.Join(dir, "config"), filepath.Join(dir, "cloud.conf")
		must.Succeed(t, os.WriteFile(config, []byte(installersAzureConfig), 0o600))
		cmd := exec.CommandContext(t.Context(), injector, "--cloud-config-file-path="+config, "--output-file-path="+output,
			test.flag, "--enable-azure-workload-identity=true", "--creds-path="+dir)
		cmd.Env = []string{}
		for key, value := range test.files {
			must.Succeed(t, os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600))
		}
		for key, value := range test.variables {
			cmd.Env = append(cmd.Env, strings.ToUpper(key)+"="+value)
		}
		said, err := cmd.CombinedOutput()
		written, readErr := os.ReadFile(output)
		if test.refusal != "" {
			if err == nil || readErr == nil || !strings.Contains(string(said), test.refusal) {
				t.Errorf("%s: it said %q (%v), and wrote %q", name, said, err, written)
			}
			continue
		}
		var got, want changes
		must.Succeed(t, json.Unmarshal([]byte(installersAzureConfig), &want))
		maps.Copy(want, test.want)
		if json.Unmarshal(written, &got) != nil || !reflect.DeepEqual(got, want) || strings.Contains(string(said), "hunter2") {
			t.Errorf("%s: it said %q (%v), and wrote %s", name, said, err, written)
		}
	}
}
