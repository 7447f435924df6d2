PROVIDERS := $(CURDIR)/.tools/providers
AZURE_CCM ?= $(PROVIDERS)/cloud-controller-manager
AZURE_NODE_MANAGER ?= $(PROVIDERS)/cloud-node-manager
export AZURE_CCM AZURE_NODE_MANAGER

$(PROVIDERS)/%: hack/providers/go.mod
	go -C hack/providers build $(QUICK_BUILD) -o $@ sigs.k8s.io/cloud-provider-azure/cmd/$*

# The other providers cannot be built as Go tools, so variables name their binaries.
.PHONY: test-providers
test-providers: tools build $(AZURE_CCM) $(AZURE_NODE_MANAGER) ## Run more clouds' real CCMs, on Linux (GCP_CCM=, VSPHERE_CCM=, IBM_CCM=, POWERVS_CCM=, NUTANIX_CCM=)
	go test -vet=off -tags providers -count 1 -v -exec $(CURDIR)/hack/only-loopback.sh $(TESTFLAGS) ./test/providers
