package observe

import (
	"context"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// Follows says how the changes of each of the query's tables would be followed. It fails if the query has no version.
// The index need not exist yet.
func (o *Observer) Follows(ctx context.Context) ([]source.Following, run.Version, error) {
	now, err := o.Conn.Explain(ctx)
	if err != nil {
		return nil, now.Version, err
	}
	if len(o.Layout.Forms()) == 0 {
		definition, fit, err := o.Conn.Set.Planned(ctx, "")
		if err != nil {
			return nil, now.Version, err
		}
		o.Conn.Encoder.UseFormats(fit.Formats)
		o.Facts.Index.Piped = fit.Piped
		o.observeFields([]index.Definition{definition})
	}
	o.query.Now = now
	return o.query.Follows(ctx), now.Version, nil
}
