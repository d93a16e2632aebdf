LINT_VERSION := v2.15.0
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vonk-tools
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
KUBERNETES := $(TOOLS)/kubernetes
SEAWEEDFS := $(TOOLS)/seaweedfs

# Benchmarks need the machine to themselves.
.NOTPARALLEL:

.PHONY: build release test test-s3 test-netns test-kills test-drivers test-soak test-memory test-traffic test-postgres test-kubernetes compat explore bench bench-text bench-tables bench-build bench-holders bench-service microbench lint

build:
	CGO_ENABLED=0 go build -o vonk ./cmd/vonk

# Leaves in dist/ an archive of the command for each platform, one of the committed source, and their checksums.
release:
	rm -rf dist
	set -e; for platform in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do \
		name=vonk-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -buildvcs=true -trimpath -ldflags='-s -w' -o dist/$$name/vonk ./cmd/vonk; \
		cp LICENSE dist/$$name; tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; \
	done
	git archive --prefix=vonk-source/ -o dist/vonk-source.tar.gz HEAD
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

test:
	go test -race -timeout 30m ./...

# Runs jobs against SeaweedFS on loopback. Where weed is on the PATH, "test" does too.
test-s3: $(SEAWEEDFS)/bin/weed
	PATH="$(SEAWEEDFS)/bin:$$PATH" go test -race -v -run S3 ./test/cluster

$(SEAWEEDFS)/bin/weed:
	@command -v micromamba >/dev/null || { echo "install micromamba, or put SeaweedFS's weed in $(@D)"; exit 1; }
	micromamba create -y -q -p $(SEAWEEDFS) -c conda-forge seaweedfs

# Needs Linux, root and iproute2.
test-netns:
	go test -count=1 -tags netns -run Netns ./test/cluster

# Runs the bundled jobs 50 times on real processes, with random kills.
test-kills:
	go test -count=1 -timeout 30m -v -tags kills -run RandomKills ./test/cluster

# Kills and cuts off the drivers that a standalone cluster supervises, and builds one for another CPU. Needs etcd.
test-drivers:
	go test -count=1 -v -tags kills -run 'ASupervisedJob|OnlyCutOff|WorkersCPU' ./test/cluster

# Runs concurrent applications on a cluster for 15 minutes, with random kills and drains, and looks for leaks. Needs Linux.
test-soak:
	go test -count=1 -timeout 30m -v -tags soak -run Soak ./test/cluster

# Measures the peak resident size of each operator with records of 1 MB and of 50 MB. Needs Linux.
test-memory:
	go test -count=1 -timeout 30m -v -tags scale ./test/memory

# Measures what the driver sends for a sort on 1,000 simulated executors, and times a 1 GB broadcast to 64. Needs 4 GiB.
test-traffic:
	go test -count=1 -timeout 30m -v -tags scale -run AtFullScale ./rdd

# Copies a million rows out of PostgreSQL and back, with kills. Where PostgreSQL is installed, "test" copies fewer.
test-postgres:
	go test -count=1 -v ./test/database -rows 1000000

# Checks that the API, the command and the stored formats are all that they were. "test" does too.
compat:
	go test ./test/compat
	go test -run StoredBy ./backend/internal/kubernetes ./backend/internal/monitor/eventlog ./rdd/internal/checkpoint ./rdd/internal/output \
		./rdd/internal/quarantine ./rdd/internal/resume ./rdd/internal/store ./executor/blocks

# Runs jobs against Kubernetes' control plane on loopback. Needs Linux.
test-kubernetes: $(KUBERNETES)/bin/kube-apiserver
	PATH="$(KUBERNETES)/bin:$$PATH" go test -count=1 -timeout 20m -v -tags kubernetes ./test/kubernetes

$(KUBERNETES)/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "install micromamba, or put etcd, kube-apiserver, kube-controller-manager and kube-scheduler in $(@D)"; exit 1; }
	micromamba create -y -q -p $(KUBERNETES) -c conda-forge kubernetes-server etcd

# Tries about 200,000 fault schedules: on small jobs that are made for it, on the bundled jobs and on random pipelines.
# It lists the branches of recovery that the small jobs have not reached.
RECOVERY = ./dagscheduler,./backend,./backend/internal/taskscheduler,./rpcenv/internal/link,./backend/internal/standalone/master,./backend/internal/standalone/registration,./rdd/internal/output
explore:
	set -e; profile=$$(mktemp); trap 'rm -f $$profile' EXIT; \
	go test -count=1 -timeout 2h -v ./test/explore/recovery -coverpkg $(RECOVERY) -coverprofile $$profile -seeds 160000; \
	go test -count=1 -v ./test/explore/recovery -run ListTheBranches -branches $$profile
	go test -count=1 -timeout 2h -v ./test/explore -run BundledJobs -seeds 3000
	go test -count=1 -timeout 2h -v ./rdd -run DrawnFaults -explore 1000

# Breaks recovery on purpose, one rule at a time, and prints how many seeds the explorer takes to notice.
.PHONY: explore-mutants
explore-mutants:
	go test -count=1 -timeout 2h -v ./test/explore/recovery -run CatchesEveryMutant -mutant-seeds 5000

# Kills, cuts off and restarts drivers that have a resume.dir, under 20,000 seeds.
.PHONY: explore-restarts
explore-restarts:
	go test -count=1 -timeout 2h -v ./rdd -run KilledOrCutOffAnywhere -restarts 20000

# Fuzzes each target for FUZZ_TIME, with 2 GiB for each process. Needs Linux. Minimizing is off, since it would take
# most of the time. Go keeps a failing input in the package's testdata. A bare "context deadline exceeded" is a race
# in Go's fuzzer, and no finding. A count, such as FUZZ_TIME=100000x, avoids that race.
.PHONY: fuzz
FUZZ_TIME = 5m
fuzz:
	set -e; git grep '^func Fuzz' | sed -E 's|^(.*)/[^/]*:func (\w+).*|\1 \2|' | while read -r package target; do \
		go test -exec 'prlimit --data=2147483648' -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 0s ./$$package; \
	done

# Runs both yardsticks. For either of the two below, BENCH_FLAGS=--help says what else it can do.
bench: bench-text bench-tables

# Times the bundled jobs on text, beside Apache Spark and plain Go.
bench-text: build
	test/yardstick/compare --vonk ./vonk $(BENCH_FLAGS)

# Times queries on Parquet, CSV and JSON Lines, beside Spark SQL and DuckDB.
bench-tables:
	CGO_ENABLED=0 go build -o $(TOOLS)/tables ./test/yardstick/tables/vonk
	test/yardstick/tables/compare --program $(TOOLS)/tables $(BENCH_FLAGS)

# Measures what programs cost to build, after an edit. With BENCH_FLAGS=--cold, from an empty build cache.
bench-build:
	test/yardstick/buildtime $(BENCH_FLAGS)

# Measures the CPU time of one shuffle on 8 and on 24 executor processes.
bench-holders:
	go test -run '^$$' -bench ManyHolders -benchtime 3x ./rdd

# Times 2,000 HTTP calls of 50 ms each.
bench-service:
	go test -run '^$$' -bench SlowService -benchtime 3x ./rdd

microbench:
	go test -run '^$$' -bench . ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go build ./...
	go vet -tags netns,kills,soak,kubernetes,scale ./...
	$(LINT) run --allow-parallel-runners ./...

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
