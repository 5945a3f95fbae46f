# trino-go-client needs Go 1.27; any Go from 1.21 on fetches it.
export GOTOOLCHAIN := go1.27.3

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
SEQUENCES ?= 300
LAKE_SEQUENCES ?= 100
PREFIX ?= /usr/local
LDFLAGS := -X trino2es/host.Version=$(VERSION)

# The tests of following commits, each after a bar.
ICEBERG_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z]*\).*/|\1/p' e2e/commits_test.go e2e/joins_test.go | tr -d '\n')

.PHONY: build install dist up down demo test test-large test-short test-matrix test-dist test-writers test-lake test-embeddings lint model model-lake chaos bench bench-table help

build: ## Build bin/trino2es and bin/trino2es-worker
	go build -ldflags "$(LDFLAGS)" -o bin/trino2es ./starter
	go build -ldflags "$(LDFLAGS)" -o bin/trino2es-worker ./worker

install: build ## Copy both programs into PREFIX/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/trino2es bin/trino2es-worker "$(DESTDIR)$(PREFIX)/bin"

dist: ## Write archives, .deb files, an OCI image, the Helm chart and checksums into dist/
	@dev/dist

up: ## Start the local stack, with Docker Compose or else micromamba
	@dev/local up

down: ## Stop the local stack; its data stays
	@dev/local down

demo: build ## Sync a join of real tables before and after commits, starting what is missing
	@dev/local up-demo
	@dev/demo

test: lint ## Lint, then run the tests on real servers
	@dev/stack up
	@go test -race -vet=off -ldflags=-w -timeout 40m ./...

test-large: ## Run the tests of large loads and of the limits, which make test leaves out
	@dev/stack up
	@go test -race -vet=off -ldflags=-w -timeout 1h -tags large -run '^TestLarge' ./...

test-short: ## Run every test that needs no server
	go test -tags short -vet=off $$(go list ./... | grep -v '/e2e$$')
	go test -vet=off ./workflows -run ModelOnTwins -model.first 41 -model.count 60

test-matrix: ## Run the end-to-end tests on the other supported servers, and with security on; it stops the local stack
	@dev/matrix

test-dist: dist ## Run a job from each package, and a worker as the chart would
	@dev/stack up
	go test -tags dist -count=1 -timeout 20m ./e2e -run Packaged

test-writers: ## Follow the commits of PyIceberg and Spark, and equality deletes; it downloads those writers
	@dev/stack up trino opensearch temporal
	@e2e/writers/pyiceberg install
	@e2e/writers/spark install
	go test -tags writers -count=1 -timeout 20m ./e2e -run '^TestWriter'

test-lake: ## Follow Delta, Hive, PostgreSQL and Iceberg tables on Trino 434
	@dev/stack up lake postgres opensearch elasticsearch temporal kafka
	@e2e/writers/deltalake install
	go test -tags lake -count=1 -timeout 40m ./e2e -run '^(TestLake.*$(ICEBERG_TESTS))$$'

test-embeddings: ## Search with a real model, on Elasticsearch and on OpenSearch with k-NN; it downloads them
	@dev/stack up trino elasticsearch temporal embeddings knn
	go test -tags embeddings -count=1 -timeout 20m ./internal/embed ./e2e -run '^TestRealModel'

lint: ## Run golangci-lint, go vet and Temporal's workflowcheck
	@dev/lint

model: ## Play 300 sequences of the model-based test on real servers; it goes on where it stopped
	@dev/stack up
	@mkdir -p bin
	go test -tags model -count=1 -timeout 6h -parallel 5 -v ./e2e -run TheModel \
		-model.count $(SEQUENCES) -model.log $(CURDIR)/bin/model-$(VERSION).log

model-lake: ## Play 100 sequences on Delta, Hive, PostgreSQL and Iceberg tables; it goes on where it stopped
	@dev/stack up lake postgres opensearch elasticsearch temporal kafka
	@e2e/writers/deltalake install
	@mkdir -p bin
	go test -tags lake -count=1 -timeout 3h -parallel 5 -v ./e2e -run '^TestLakeModel$$' \
		-model.count $(LAKE_SEQUENCES) -model.log $(CURDIR)/bin/model-lake-$(VERSION).log

chaos: ## Run 50 rounds of the chaos test
	@dev/stack up
	CHAOS_ROUNDS=50 CHAOS_KILL_SERVERS=1 go test -count=1 -timeout 2h -v ./e2e -run Chaos

bench: build ## Run the benchmark and write its figures into the docs; it goes on where it stopped. BENCH holds its flags
ifneq ($(findstring embeddings,$(BENCH)),)
	@dev/stack up trino elasticsearch temporal embeddings
else ifneq ($(findstring ticks,$(BENCH))$(findstring latency,$(BENCH)),)
	@dev/stack up trino elasticsearch temporal
else ifeq ($(findstring lake,$(BENCH)),)
	@dev/stack up trino elasticsearch temporal
	@bench/spark/run install
	go build -C bench/bento -o ../../bin/bento .
else
	@dev/stack up lake postgres elasticsearch temporal
	@e2e/writers/deltalake install
endif
	go run ./bench $(BENCH)

bench-table: ## Compare a Kafka view with a GlobalKTable; TABLE_BENCH holds its flags
	@dev/stack up kafka
	go run ./bench/table $(TABLE_BENCH)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
