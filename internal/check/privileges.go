package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"trino2es/internal/connect"
	"trino2es/internal/fault"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// tryPrivileges fails if the credentials lack what every run needs, and warns of what only some do.
func tryPrivileges(ctx context.Context, cluster connect.Cluster, plan run.Plan) (warnings []string, err error) {
	if cluster.Denials == nil {
		return nil, nil
	}
	home := cluster.Home(plan.Job)
	generation, err := target.Beside(ctx, cluster.Indices, home, "v1")
	if err != nil {
		return nil, err
	}
	uses := []indexUse{
		{name: cmp.Or(plan.Index.Name, home), alias: plan.Job.Alias, inEveryRun: true, needsAll: plan.Index.Split, inLoads: true},
		{name: cluster.DeadLetterIndex(plan.Job), inEveryRun: true},
		{name: generation, inLoads: true},
	}
	for _, use := range uses {
		denials, err := cluster.Denials(ctx, use.name, use.alias)
		if err != nil {
			return nil, err
		}
		var lacks, mayLack []string
		for _, denial := range denials {
			text := fmt.Sprintf("may not %s the index %s (%s)", denial.Does, use.name, denial.Reason)
			if use.needsAll || (use.inEveryRun && denial.Always) {
				lacks = append(lacks, text)
			} else {
				mayLack = append(mayLack, text)
			}
		}
		if len(lacks) > 0 {
			return nil, fault.Permanentf("the credentials %s; docs/reference/security.md has a role that allows all that is needed, "+
				"and --read-only leaves this out of the check", strings.Join(lacks, ", and "))
		}
		if use.inLoads && len(mayLack) > 0 { // one warning for each index is enough to make people check the role
			warnings = append(warnings, "the credentials "+mayLack[0]+", so a large load or a rebuild would fail")
		}
	}
	return warnings, nil
}

// indexUse is an index that a job uses, and when.
type indexUse struct {
	name, alias string
	inEveryRun  bool
	// inLoads means that a large load or a rebuild changes the index's definition, and needsAll that any run may.
	inLoads, needsAll bool
}
