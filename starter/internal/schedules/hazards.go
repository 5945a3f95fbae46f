package schedules

import (
	"fmt"
	"slices"
)

// Hazards says what a plan does that more often comes of a wrong task queue or folder than of a wish.
func Hazards(steps []Step) (hazards []string) {
	var moves []Change
	count := map[Action]int{}
	for _, step := range steps {
		count[step.Action]++
		if i := slices.IndexFunc(step.Changes, func(c Change) bool { return c.Field == taskQueueField }); i >= 0 {
			moves = append(moves, step.Changes[i])
		}
	}
	if len(moves) > 0 {
		hazards = append(hazards, fmt.Sprintf("move %d of the schedules from the task queue %q to %q, whose workers may have other servers",
			len(moves), moves[0].From, moves[0].To))
	}
	kept := count[Update] + count[Unchanged] - len(moves)
	if count[Delete] > 0 && kept == 0 {
		hazards = append(hazards, fmt.Sprintf("delete every schedule of the task queue and group, %d in all", count[Delete]))
	}
	return hazards
}
