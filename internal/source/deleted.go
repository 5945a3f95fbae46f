package source

// Bury wraps each, for rows in the order of Relation.Rows. If a key's first row is marked as deleted, Bury marks
// the key's other rows too. A live row comes before a marked one, unless Shape.FirstBy says that the live row is
// older. Marked rows are passed to each only if wanted is set.
func Bury(shape Shape, wanted bool, each func(Row) error) func(Row) error {
	// Keys that share a hash are read interleaved, so each one's first row is remembered until the hash changes.
	firstIsDeleted := map[string]bool{}
	var lastKey int32
	return func(row Row) error {
		if row.Key != lastKey {
			clear(firstIsDeleted)
		}
		lastKey = row.Key
		if shape.FirstBy != "" {
			key := shape.keyText(row)
			if _, seen := firstIsDeleted[key]; !seen {
				firstIsDeleted[key] = row.Deleted
			}
			row.Deleted = row.Deleted || firstIsDeleted[key]
		}
		if row.Deleted && !wanted {
			return nil
		}
		return each(row)
	}
}
