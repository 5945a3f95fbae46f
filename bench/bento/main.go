// Command bento is the benchmark's peer: Bento with only the components that copy
// Trino to OpenSearch. It is a module of its own so that trino2es does not depend on it.
package main

import (
	"context"

	_ "github.com/trinodb/trino-go-client/trino"
	_ "github.com/warpstreamlabs/bento/public/components/opensearch"
	_ "github.com/warpstreamlabs/bento/public/components/pure"
	_ "github.com/warpstreamlabs/bento/public/components/sql/base"
	"github.com/warpstreamlabs/bento/public/service"
)

func main() {
	service.RunCLI(context.Background())
}
