package source

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"trino2es/internal/source/lineage"
)

const (
	maxProofs     = 256
	maxProofBytes = 128 << 10
	// proofLife bounds the age of a plan's estimates of rows, by which costs are weighed.
	proofLife = time.Hour
)

// Proofs keeps a worker's plans with tracers. What such a plan proves of Iceberg tables follows from the query's
// definitions, so it holds after any commit.
type Proofs struct{ plans *lru.Cache[string, proof] }

// proof has no plan until it is needed for the second time. To keep one costs two statements, which a command's own
// worker would never get back, nor a job whose commits are rare.
type proof struct {
	plan jsontext.Value
	made time.Time
}

// NewProofs returns an empty store, which is safe for concurrent use.
func NewProofs() *Proofs {
	plans, _ := lru.New[string, proof](maxProofs) // it refuses only a size below one
	return &Proofs{plans}
}

// tracedPlan returns the plan of some SQL that puts tracers on the query.
func (c *Client) tracedPlan(ctx context.Context, sql string, now Explained) (*lineage.Node, error) {
	printed, err := c.printTraced(ctx, sql, now)
	if err != nil {
		return nil, err
	}
	var plan lineage.Node
	return &plan, json.Unmarshal(printed, &plan)
}

func (c *Client) printTraced(ctx context.Context, sql string, now Explained) (printed jsontext.Value, err error) {
	// The plan of a Hive or Delta table depends on the partitions that it has.
	mayKeep := c.Proofs != nil && now.ShowsReads
	key := digestOf(c.job.Trino, c.zone.String(), now.Result, sql)
	var earlier proof
	if mayKeep {
		earlier, _ = c.Proofs.plans.Get(key)
	}
	isRecent := time.Since(earlier.made) < proofLife
	if isRecent && earlier.plan != nil {
		return earlier.plan, nil
	}

	latest := proof{made: time.Now()}
	if _, err := c.explainUnder(ctx, sql, scanEveryTable, &printed); err != nil || !mayKeep {
		return printed, err
	}
	if isRecent && printed.Compact() == nil && len(printed) <= maxProofBytes {
		if err := c.requireSameDefinitions(ctx, now); err != nil {
			return nil, err
		}
		latest.plan = printed.Clone()
	}
	c.Proofs.plans.Add(key, latest)
	return printed, nil
}

// requireSameDefinitions keeps a plan of newer definitions from being kept as one of earlier ones, which may come back.
func (c *Client) requireSameDefinitions(ctx context.Context, earlier Explained) error {
	now, err := c.Explain(ctx, Description{})
	if err == nil && now.Result != earlier.Result {
		return errors.New("the query's definitions changed as the run began")
	}
	return err
}
