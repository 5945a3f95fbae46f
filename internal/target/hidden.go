package target

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"

	"trino2es/internal/index"
)

// Of the indices that hold the same rows, all but the one that serves are hidden, so that a pattern such as orders-*
// finds each row once. A pattern still finds a hidden index through an alias that fits it. So an index can be hidden
// before it loses its name and shown after it gains one, and a run may die at any point between.

const hiddenSetting = "index.hidden"

var hidden = index.Settings{hiddenSetting: jsontext.Value(`"true"`)}

func (x *Index) isHidden() bool { return x.Settings.Text(hiddenSetting) == "true" }

// isHiddenByUs tells an index that hide has hidden from one that is defined so.
func (x *Index) isHiddenByUs() bool {
	return x.isHidden() && x.untuned().Text(hiddenSetting) != "true"
}

// hide takes an index out of the patterns that its own name fits. No pattern finds a closed one.
func (x *Index) hide(ctx context.Context) error {
	if x.isHidden() || x.IsClosed() {
		return nil
	}
	return x.tune(ctx, hidden)
}

// show undoes hide, for an index that serves.
func (x *Index) show(ctx context.Context) error {
	if !x.isHiddenByUs() {
		return nil
	}
	return x.endLoad(ctx)
}

// restorable divides the settings that are to be restored: an index stays hidden until it has an alias to serve by.
func (x *Index) restorable() (now, later index.Settings) {
	if !x.isHiddenByUs() || x.hasPublicAlias() {
		return x.Record.Restore, nil
	}
	now = maps.Clone(x.Record.Restore)
	delete(now, hiddenSetting)
	return now, index.Settings{hiddenSetting: x.Record.Restore[hiddenSetting]}
}

func (x *Index) hasPublicAlias() bool {
	for alias := range x.Aliases {
		if !internalAlias.MatchString(alias) && !x.hasHiddenAlias(alias) {
			return true
		}
	}
	return false
}

func (x *Index) hasHiddenAlias(alias string) bool {
	var options struct {
		Hidden bool `json:"is_hidden"`
	}
	return json.Unmarshal(x.Aliases[alias], &options) == nil && options.Hidden
}

// finishSwap shows what serves and hides what served before, for a swap that the server carried out after it had
// seemed to fail. previous may be empty.
func finishSwap(ctx context.Context, serving *Index, previous string) error {
	if serving.Record.Pattern != "" {
		showErr := showOrHideMembers(ctx, serving.indices, serving.Name)
		hideErr := showOrHideMembers(ctx, serving.indices, previous)
		return errors.Join(showErr, hideErr)
	}
	if err := serving.show(ctx); err != nil || previous == "" {
		return err
	}
	retired, err := Find(ctx, serving.indices, previous)
	if err != nil || retired == nil {
		return err
	}
	return retired.hide(ctx)
}

func showOrHideMembers(ctx context.Context, indices Indices, home string) error {
	if home == "" {
		return nil
	}
	members, err := Members(ctx, indices, home)
	if err != nil {
		return err
	}
	return forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		if members[name].answersTo(name) {
			return members[name].show(ctx)
		}
		return members[name].hide(ctx)
	})
}
