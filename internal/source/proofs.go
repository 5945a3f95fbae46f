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
	// The plan of a Hive or Delta table depends on the partitions that it has.
	isKept := c.Proofs != nil && now.ShowsReads
	key := digestOf(c.job.Trino, c.zone.String(), now.Result, sql)
	var p proof
	if isKept {
		p, _ = c.Proofs.plans.Get(key)
	}
	if time.Since(p.made) > proofLife {
		p = proof{made: time.Now()}
		if _, err := c.explainUnder(ctx, sql, scanEveryTable, &p.plan); err != nil {
			return nil, err
		}
		if isKept && p.plan.Compact() == nil && len(p.plan) <= maxProofBytes {
			if err := c.requireSameDefinitions(ctx, now); err != nil {
				return nil, err
			}
			c.Proofs.plans.Add(key, proof{plan: p.plan.Clone(), made: p.made})
		}
	}
	var plan lineage.Node
	return &plan, json.Unmarshal(p.plan, &plan)
}

// requireSameDefinitions keeps a plan of newer definitions from being kept as one of earlier ones, which may come back.
func (c *Client) requireSameDefinitions(ctx context.Context, earlier Explained) error {
	now, err := c.Explain(ctx, Description{})
	if err == nil && now.Result != earlier.Result {
		return errors.New("the query's definitions changed as the run began")
	}
	return err
}
