package reconcile

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// fastLoad suits an index that nobody reads yet.
var fastLoad = index.Settings{
	refreshInterval:              jsontext.Value(`"-1"`),
	"index.number_of_replicas":   jsontext.Value(`"0"`),
	"index.auto_expand_replicas": jsontext.Value(`"false"`),
}

// prepareGeneration returns the index that a rebuild fills: the one that an earlier rebuild of the
// same job left unfinished, or else the next in line. serving is what the job's name stands for now.
func (s *session) prepareGeneration(ctx context.Context, serving *index.Info, mapping document.Mapping) (*index.Info, error) {
	if s.plan.DryRun {
		return nil, nil
	}
	if err := s.checkReplaceable(serving); err != nil {
		return nil, err
	}
	prefix := s.job.Index + "-v"
	generations, err := s.index.InspectPrefix(ctx, prefix)
	if err != nil {
		return nil, err
	}
	digest := s.digest(s.job.Mappings, s.job.Settings)
	var next *index.Info
	last := 0
	for _, info := range generations {
		number, err := strconv.Atoi(strings.TrimPrefix(info.Name, prefix))
		if err != nil {
			continue
		}
		last = max(last, number)
		switch {
		case info.Meta.Building == "" || (serving != nil && info.Name == serving.Name):
		case info.Meta.Building == digest:
			next = info
		default:
			s.warnf("%s is an unfinished rebuild of an earlier form of the job, and can be deleted", info.Name)
		}
	}
	if next == nil {
		if next, err = s.create(ctx, prefix+strconv.Itoa(last+1), mapping, digest); err != nil {
			return nil, err
		}
	}
	return next, s.tuneForLoad(ctx, next, fastLoad)
}

func (s *session) checkReplaceable(serving *index.Info) error {
	if serving != nil && serving.Name == s.job.Index && !s.plan.ReplaceIndex {
		return job.Mistakef("index", "%s is a plain index, which a rebuild must delete to give its name to the alias; allow that with --yes", s.job.Index)
	}
	return nil
}

// checkGeneration keeps an index that has lost documents from ever serving.
func (s *session) checkGeneration(ctx context.Context, counts run.Counts) (documents int64, err error) {
	if documents, err = s.index.Count(ctx, s.plan.Target, index.Ours()); err != nil {
		return 0, err
	}
	if expected := counts.Written + counts.Unchanged - counts.Deleted; documents < expected {
		return 0, fault.Permanentf("%s has %d documents where %d were acknowledged, so the alias stays where it is; "+
			"documents were lost, or rows moved between pages and were written twice", s.plan.Target, documents, expected)
	}
	return documents, nil
}

// serve moves the job's index name to a finished generation, and returns what people should know.
func (s *session) serve(ctx context.Context, next *index.Info, documents int64) (warnings []string, err error) {
	serving, err := s.index.Inspect(ctx, s.job.Index)
	if err != nil {
		return nil, err
	}
	if serving == nil || serving.Name != next.Name {
		if err := s.checkSwap(ctx, serving, documents); err != nil {
			return nil, err
		}
		if err := s.index.AwaitReplicas(ctx, next.Name); err != nil {
			return nil, err
		}
		if err := s.index.MoveAlias(ctx, s.job.Index, serving, next.Name); err != nil {
			return nil, err
		}
		if serving != nil && serving.Name != s.job.Index {
			warnings = append(warnings, fmt.Sprintf("%s now stands for %s; %s is kept until you delete it", s.job.Index, next.Name, serving.Name))
		}
	}
	next.Meta.Building = ""
	return warnings, s.index.SaveMeta(ctx, next)
}

func (s *session) checkSwap(ctx context.Context, serving *index.Info, documents int64) error {
	if err := s.checkReplaceable(serving); err != nil || serving == nil || documents > 0 {
		return err
	}
	if err := s.index.Refresh(ctx, serving.Name); err != nil {
		return err
	}
	old, err := s.index.Count(ctx, serving.Name, index.All())
	if err == nil && old > s.plan.AllowDeletes {
		return fault.Permanentf("the new index is empty, so the alias stays with the old one; if that is meant, pass --allow-deletes %d", old)
	}
	return err
}
