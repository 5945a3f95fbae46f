package status

import (
	"slices"
	"time"
)

// Troubled names the jobs that are failing, those that have rejected rows, and those whose index is wrong in another way.
func (r Report) Troubled() (failing, owing, flawed []string) {
	for _, j := range r.Jobs {
		if j.State == Failing {
			failing = append(failing, j.Name)
		}
		if j.Owed > 0 {
			owing = append(owing, j.Name)
		}
		if len(j.Flaws) > 0 {
			flawed = append(flawed, j.Name)
		}
	}
	return failing, owing, flawed
}

// MarkStale marks the jobs that have not succeeded within maxAge, and returns their names.
func (r Report) MarkStale(maxAge time.Duration, judgeAll bool) (names []string) {
	for _, j := range r.judged(judgeAll) {
		if j.AgeSeconds == nil || *j.AgeSeconds > maxAge.Seconds() {
			j.Stale = true
			names = append(names, j.Name)
		}
	}
	return names
}

// MarkLagging marks the jobs whose as_of is older than maxLag or unknown, and returns their names. It judges the same
// jobs as MarkStale.
func (r Report) MarkLagging(maxLag time.Duration, judgeAll bool) (names []string) {
	for _, j := range r.judged(judgeAll) {
		if j.LagSeconds == nil || *j.LagSeconds > maxLag.Seconds() {
			j.Lagging = true
			names = append(names, j.Name)
		}
	}
	return names
}

// judged passes over the jobs that only run by hand if some are scheduled, unless judgeAll is set.
func (r Report) judged(judgeAll bool) (jobs []*Job) {
	isScheduled := func(j Job) bool { return len(j.Schedules) > 0 }
	judgeAll = judgeAll || !slices.ContainsFunc(r.Jobs, isScheduled)
	for i, j := range r.Jobs {
		if judgeAll || isScheduled(j) {
			jobs = append(jobs, &r.Jobs[i])
		}
	}
	return jobs
}
