package reconcile

import (
	"context"
	"errors"
	"fmt"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// maxClaims is how often a row may find that its document changed between being read and being written.
const maxClaims = 5

// write sends rows, and gives each one that is refused its reason.
func (p *pager) write(ctx context.Context, rows []*row) error {
	action := index.Put
	if p.job.Merge {
		action = index.Merge
	}
	if !p.plan.DryRun {
		if err := p.limiter.WaitN(ctx, len(rows)); err != nil {
			return err
		}
	}
	for round := 0; len(rows) > 0; round++ {
		if round == maxClaims {
			return errors.New("something else keeps changing the documents that this run writes")
		}
		for _, r := range rows {
			r.op = index.Op{Action: action, ID: r.ID, Routing: r.Routing, Body: r.Body}
		}
		var err error
		if p.encoder.HasCustomIDs() {
			if rows, err = p.claim(ctx, rows, p.blank && round == 0); err != nil {
				return err
			}
		}
		if p.plan.DryRun {
			return nil
		}
		if rows, err = p.send(ctx, rows); err != nil {
			return err
		}
	}
	return nil
}

// send returns the rows that lost a race for their id.
func (p *pager) send(ctx context.Context, rows []*row) (lost []*row, err error) {
	ops := make([]*index.Op, len(rows))
	for i, r := range rows {
		ops[i] = &r.op
	}
	if err := p.writer.Write(ctx, ops); err != nil {
		return nil, err
	}
	for _, r := range rows {
		switch r.op.Outcome {
		case index.Rejected:
			r.Refusal = r.op.Reason
		case index.Lost:
			lost = append(lost, r)
		}
	}
	return lost, nil
}

// claim guards ids that two keys may share: a row may replace only the document that it has just
// seen, and not another key's. It returns the rows to send.
func (p *pager) claim(ctx context.Context, rows []*row, vacant bool) (claims []*row, err error) {
	occupants := make([]*index.Hit, len(rows))
	if !vacant {
		if occupants, err = p.get(ctx, rows); err != nil {
			return nil, err
		}
	}
	for i, r := range rows {
		occupant := occupants[i]
		if occupant == nil {
			r.op.Action = index.Create
			claims = append(claims, r)
			continue
		}
		// The hash of the same key differs after the job's key has gained or lost a column.
		if stamp, ours := document.ReadStamp(occupant.Source); ours && stamp.Key != r.Key {
			if key, same := r.KeyIn(occupant.Source); !same {
				r.collided = true
				r.Refusal = fmt.Sprintf("id collision: the keys %s and %s both give the id %s; the first is kept", key, r.KeyJSON, r.ID)
				continue
			}
		}
		r.op.Version = occupant.Version
		claims = append(claims, r)
	}
	return claims, nil
}
