package schedules

import (
	"regexp"
	"strings"

	"trino2es/internal/job"
	"trino2es/workflows"
)

// maxArgumentBytes is the most that Linux passes to a program in one argument.
const maxArgumentBytes = 128<<10 - 1

// Command returns the words of the command that creates a job's schedule, for temporal or for tctl.
func Command(j job.Job, namespace, taskQueue string, tctl bool) ([]string, error) {
	d, err := desiredFor(j, taskQueue)
	if err != nil {
		return nil, err
	}
	if len(d.input) > maxArgumentBytes {
		return nil, job.Mistakef("", "the job is %d bytes, and one argument of a command holds %d; use `trino2es apply`",
			len(d.input), maxArgumentBytes)
	}
	words := []string{"temporal", "schedule", "create", "--namespace", namespace}
	if tctl {
		words = []string{"tctl", "--namespace", namespace, "schedule", "create"}
	}
	flag := func(forTemporal, forTctl, value string) {
		if !tctl {
			words = append(words, forTemporal, value)
		} else if forTctl != "" {
			words = append(words, forTctl, value)
		}
	}
	flag("--schedule-id", "--schedule_id", ID(j.Name))
	for _, calendar := range d.timetable.Calendars {
		flag("--cron", "--cron", calendar.String())
	}
	if d.timetable.Zone != "" {
		flag("--time-zone", "--time_zone", d.timetable.Zone)
	}
	if d.timetable.Every > 0 {
		flag("--interval", "--interval", shortDuration(d.timetable.Every)+"/"+shortDuration(d.phase()))
	}
	flag("--overlap-policy", "--overlap_policy", "Skip")
	flag("--catchup-window", "--catchup_window", shortDuration(d.catchUp()))
	flag("--task-queue", "--taskqueue", taskQueue)
	flag("--type", "--workflow_type", workflows.SyncType)
	flag("--workflow-id", "--workflow_id", j.Name)
	flag("--static-summary", "", d.summary())
	flag("--input", "--input", string(d.input))
	return words, nil
}

var plainWord = regexp.MustCompile(`^[\w./:,+-]+$`)

// Quote joins words into a line that a POSIX shell splits into the same words.
func Quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
