// Command sql runs statements on the local stack's Trino, for the demo. With -read it prints how
// many rows Trino has read from tables for a user instead.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"trino2es/internal/localtrino"
	"trino2es/internal/run"
)

func main() {
	user := flag.String("read", "", "the `user` whose rows to count")
	flag.Parse()
	ctx := context.Background()
	if err := localtrino.Run(ctx, flag.Args()...); err != nil {
		log.Fatal(err)
	}
	if *user != "" {
		usage, err := localtrino.UsageOf(ctx, *user)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(run.Number(usage.Rows))
	}
}
