LAB_TEST = go test -vet=off -tags e2e -count 1 -p 1 -parallel 3 -timeout 60m $(TESTFLAGS)

.PHONY: e2e
e2e: FIPS_MODULE = off
e2e: machine-image tools build image ## Follow the manual from install to uninstall, on real kubelets (needs root and cgroup v1)
	@hack/install-tools.sh helm
	$(LAB_TEST) ./test/e2e

.PHONY: test-machines
test-machines: machine-image tools build ## Boot Debian on the user data of workers and members (needs root and cgroup v1)
	go build -o bin/ ./test/lab/flanneld
	$(LAB_TEST) -v ./test/lab ./test/e2e/machines

.PHONY: test-upgrades
test-upgrades: machine-image tools build ## Upgrade and restore whole clusters, and let one outlive its certificates (needs root and cgroup v1)
	@hack/install-tools.sh previous
	go build -o bin/ ./test/lab/flanneld
	go test -vet=off -tags upgrades -count 1 -v -run PreviousEtcd $(TESTFLAGS) ./test/nodegroups
	go test -vet=off -tags e2e,upgrades -count 1 -v -timeout 120m -run 'Upgrade|Restore|Certificates' $(TESTFLAGS) ./test/e2e/machines

.PHONY: machine-image
machine-image:
	@[ "$$(id -u)" = 0 ] || { echo 'this needs root, to make namespaces and cgroups: run make with sudo --preserve-env env PATH="$$PATH"' >&2; exit 1; }
	@hack/install-machine-image.sh
