// Package localtrino talks to the local stack's Trino, for the demo, the benchmark and tests.
package localtrino

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	_ "github.com/trinodb/trino-go-client/trino" // the driver
)

// Server is one of the stack's Trinos.
type Server struct {
	// Name is the one that dev/stack knows it by.
	Name, Address string
}

// Lake is the Trino that has Delta, Hive and PostgreSQL.
var Lake = Server{"lake", "127.0.0.1:8081"}

// Current is the one that this package talks to. A program may change it before its first statement.
var Current = Server{"trino", "127.0.0.1:8080"}

// URL is the server's, for a user.
func URL(user string) string { return "http://" + user + "@" + Current.Address }

// DB returns the one connection pool.
var DB = sync.OnceValue(func() *sql.DB {
	db, _ := sql.Open("trino", URL("local")) // a fault in the address shows in the first query
	return db
})

// Run carries out statements in turn.
func Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := DB().ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Usage is what Trino says that a user's statements have cost.
type Usage struct {
	// Rows were read from tables and from their metadata. MetadataRows are the latter.
	Rows, MetadataRows int64
	Statements         int
	// Processor leaves out planning, which Trino times only by the clock.
	Processor time.Duration
}

// readsMetadata matches a name such as "orders$history", and not a hidden column such as "$path".
var readsMetadata = regexp.MustCompile(`\w\$\w+"|system\.metadata\.`)

// UsageOf adds up the statements that Trino remembers of a user.
func UsageOf(ctx context.Context, user string) (usage Usage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, URL("local")+"/v1/query", nil)
	if err != nil {
		return usage, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return usage, err
	}
	defer response.Body.Close()
	var queries []struct {
		Text    string `json:"query"`
		Session struct {
			User string `json:"user"`
		} `json:"session"`
		Stats struct {
			Rows      int64  `json:"rawInputPositions"`
			Processor string `json:"totalCpuTime"`
		} `json:"queryStats"`
	}
	if err := json.UnmarshalRead(response.Body, &queries); err != nil {
		return usage, err
	}
	for _, query := range queries {
		if query.Session.User != user {
			continue
		}
		processor, err := time.ParseDuration(query.Stats.Processor)
		if err != nil {
			return usage, fmt.Errorf("a statement's processor time: %w", err)
		}
		usage.Rows += query.Stats.Rows
		if readsMetadata.MatchString(query.Text) {
			usage.MetadataRows += query.Stats.Rows
		}
		usage.Statements++
		usage.Processor += processor
	}
	return usage, nil
}
