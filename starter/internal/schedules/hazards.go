package schedules

import (
	"fmt"
	"slices"
)

// Hazards says what a plan does that more often comes of a wrong task queue, folder or var than of a wish.
func Hazards(steps []Step) (hazards []string) {
	var moves []Change
	var clashes []*Clash
	count := map[Action]int{}
	for _, step := range steps {
		count[step.Action]++
		if step.clash != nil {
			clashes = append(clashes, step.clash)
		}
		if i := slices.IndexFunc(step.Changes, func(c Change) bool { return c.Field == taskQueueField }); i >= 0 {
			moves = append(moves, step.Changes[i])
		}
	}
	if len(moves) > 0 {
		hazards = append(hazards, fmt.Sprintf("move %d of the schedules from the task queue %q to %q, whose workers may have other servers",
			len(moves), moves[0].From, moves[0].To))
	}
	if len(clashes) > 0 {
		held, wanted := clashes[0].Flags()
		hazards = append(hazards, fmt.Sprintf("turn %d of the schedules from the jobs of %s into those of %s "+
			"(to have both, put ${%s} in the jobs' names)", len(clashes), held, wanted, clashes[0].Name))
	}
	kept := count[Update] + count[Unchanged] - len(moves)
	if count[Delete] > 0 && kept == 0 {
		hazards = append(hazards, fmt.Sprintf("delete every schedule of the task queue and group, %d in all", count[Delete]))
	}
	return hazards
}
