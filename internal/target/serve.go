package target

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// Swap is what decides whether a filled generation may take the live index's place.
type Swap struct {
	// Documents is how many the generation has, and Rejected how many rows it refused.
	Documents int64
	Rejected  int64
	// AllowDeletes and Yes are what the user allowed.
	AllowDeletes int64
	Yes          bool
}

// Serve moves the job's index name, and every other alias of the live index, to a filled generation.
// It returns what people should know.
func (k Keeper) Serve(ctx context.Context, next *Index, swap Swap) (warnings []string, err error) {
	live, err := Find(ctx, k.Indices, k.Job.Index)
	if err != nil {
		return nil, err
	}
	if live != nil && live.Name != next.Name {
		// The rebuild may have taken hours, so all that was checked before it began is checked again.
		losses, err := k.losses(ctx, live)
		if err == nil {
			err = Accept(losses, swap.Yes)
		}
		if err == nil && !live.isClosed() {
			err = k.guard().check(ctx, next, live, swap)
		}
		if err == nil {
			err = k.catchUp(ctx, next, live)
		}
		if err != nil {
			return nil, err
		}
	}
	if live == nil || live.Name != next.Name {
		if err := k.Indices.AwaitReplicas(ctx, next.Name); err != nil {
			return nil, err
		}
		if err := k.swapper().forward(ctx, []*move{{name: k.Job.Index, from: live, to: next, alias: k.Job.Alias}}); err != nil {
			return nil, err
		}
	} else if err := finishSwap(ctx, next, next.Record.Previous); err != nil {
		return nil, err
	}
	if previous := next.Record.Previous; previous != "" {
		warnings = append(warnings, fmt.Sprintf("%s now stands for %s; %s is kept, hidden, until you delete it", k.Job.Index, next.Name, previous))
	}
	next.Record.Building = ""
	return warnings, next.Save(ctx)
}

// catchUp gives a generation the settings and the _meta that the live index gained while it was filled.
func (k Keeper) catchUp(ctx context.Context, next, live *Index) error {
	d, err := k.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	if missing := missingFrom(next, live, d); len(missing) > 0 {
		return fault.Permanentf("%s gained %s during the rebuild, so the old index keeps serving until a new rebuild has carried that over", k.Job.Index, strings.Join(shortened(missing), ", "))
	}
	settings := index.Settings{}
	for _, name := range next.outline().lacks(live.outline(), outlineOf(d.Definition)) {
		if setting, ok := strings.CutPrefix(name, settingEntry); ok {
			settings[setting] = d.Settings[setting]
		}
	}
	next.Mapping["_meta"], next.saved = metaOf(d.Mapping), "" // clearing saved makes the next Save store the new _meta
	if len(settings) == 0 {
		return nil
	}
	return k.Indices.PutSettings(ctx, next.Name, settings)
}
