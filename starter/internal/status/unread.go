package status

import (
	"slices"

	"trino2es/starter/internal/schedules"
)

// bearWith lets a command go on without the schedules that Temporal was too busy to give, and returns their ids.
// It fails if one of them is that of a job which the command names.
func (r *Reader) bearWith(readErr error, names ...string) (ids []string, err error) {
	unread, err := schedules.Partial(readErr)
	for _, u := range unread {
		if slices.ContainsFunc(names, func(name string) bool { return schedules.ID(name) == u.ID }) {
			return nil, u.Err
		}
		r.Runs.Say("warning: %s; it is left out", Printable(u.Err.Error()))
		ids = append(ids, u.ID)
	}
	return ids, err
}
