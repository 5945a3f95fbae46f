package run

// LeftWrong says what a completed run leaves wrong, other than its rejected rows.
func (r *Result) LeftWrong() []string {
	// A verify counts other writers' documents as extra too, and gives no flaw for them.
	if left := r.Extra - r.Deleted; r.Kind == Verify && left > 0 && len(r.Flaws) == 0 {
		return []string{"documents that have no row: " + Number(left)}
	}
	return r.Flaws
}
