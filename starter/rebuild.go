package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"trino2es/internal/run"
	"trino2es/starter/internal/status"
)

// confirmRebuild has a worker say what a rebuild would change and lose, before it starts. It asks
// only at a terminal; without a yes, the worker refuses a rebuild that loses anything.
func (l *launch) confirmRebuild(ctx context.Context) error {
	if l.request.DryRun {
		return nil
	}
	r, err := l.ensureWorker(ctx)
	if err != nil {
		return err
	}
	request := l.request
	request.DryRun = true
	request.PreviewOnly = true
	ref, err := r.Start(ctx, request, l.terms(ctx))
	if err != nil {
		return err
	}
	result, err := r.Follow(ctx, ref, func(run.Progress) {})
	if err != nil {
		return l.reportFailure(ref, err)
	}
	printPreview(l.app.say, result.Rebuild)
	if result.Rebuild == nil || len(result.Rebuild.Losses) == 0 || l.request.ReplaceIndex || !isTerminal(os.Stdin) {
		return nil
	}
	fmt.Fprint(l.app.errOut, "Go on? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	l.request.ReplaceIndex = answer == "y" || answer == "yes"
	return nil
}

func printPreview(say func(format string, args ...any), preview *run.Preview) {
	if preview == nil {
		return
	}
	list := func(heading string, items []string) {
		if len(items) > 0 {
			say("%s", heading)
		}
		for _, item := range items {
			say("  %s", status.Printable(item))
		}
	}
	list("The new index will differ from the live one:", preview.Changes)
	list("Once it is full and takes the live one's place:", preview.Losses)
}
