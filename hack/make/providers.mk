PROVIDERS := $(CURDIR)/.tools/providers
AZURE_CCM ?= $(PROVIDERS)/cloud-controller-manager
AZURE_NODE_MANAGER ?= $(PROVIDERS)/cloud-node-manager
export AZURE_CCM AZURE_NODE_MANAGER

# With the flags of the other CCMs, which compile fastest.
$(PROVIDERS)/%: hack/providers/go.mod
	go -C hack/providers build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o $@ sigs.k8s.io/cloud-provider-azure/cmd/$*

.PHONY: build-providers
build-providers: need-go $(AZURE_CCM) $(AZURE_NODE_MANAGER)

# The other providers cannot be built as Go tools, so variables name their binaries.
.PHONY: test-providers
test-providers: tools build build-providers ## Run more clouds' real CCMs, on Linux (GCP_CCM=, VSPHERE_CCM=, IBM_CCM=, POWERVS_CCM=, NUTANIX_CCM=)
	go test -vet=off -tags providers -count 1 -v -exec $(CURDIR)/hack/only-loopback.sh $(TESTFLAGS) ./test/providers
