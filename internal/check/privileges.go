package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// tryPrivileges fails if the credentials lack what every run needs, and warns of what only some do.
func tryPrivileges(ctx context.Context, cluster reconcile.Cluster, plan run.Plan) (warnings []string, err error) {
	if cluster.Denials == nil {
		return nil, nil
	}
	home := cluster.Home(plan.Job)
	generation, err := target.Beside(ctx, cluster.Indices, home, "v1")
	if err != nil {
		return nil, err
	}
	var lacks []string
	for i, name := range []string{cmp.Or(plan.Target, home), cluster.DeadLetterIndex(plan.Job), generation} {
		denials, err := cluster.Denials(ctx, name, [3]string{plan.Job.Alias}[i])
		if err != nil {
			return nil, err
		}
		warned := false
		for _, denial := range denials {
			text := fmt.Sprintf("may not %s the index %s (%s)", denial.Does, name, denial.Reason)
			switch isGeneration := i == 2; {
			case !isGeneration && (denial.Always || (i == 0 && plan.Split)):
				lacks = append(lacks, text)
			case i != 1 && !warned: // one warning for each index is enough to make people check the role
				warned, warnings = true, append(warnings, "the credentials "+text+", so a large load or a rebuild would fail")
			}
		}
		if len(lacks) > 0 {
			return nil, fault.Permanentf("the credentials %s; docs/reference/security.md has a role that allows all that is needed, and --read-only leaves this out of the check", strings.Join(lacks, ", and "))
		}
	}
	return warnings, nil
}
