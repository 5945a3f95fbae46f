package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/run"
	"trino2es/internal/source/checksum"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// versionsAtOnce bounds the tables whose versions are asked for side by side.
const versionsAtOnce = 4

// liveTable makes a versionedTable of one that Trino reads only as it is now.
type liveTable struct {
	live versioned.Live
	kind kind
	name string
}

// version returns the table's version as it is stored, with its kind in front.
func (t liveTable) version(ctx context.Context, read []versioned.Column) (string, error) {
	version, err := t.live.Version(ctx, read)
	return string(t.kind) + ":" + version, err
}

// own returns a stored version as the table gave it.
func (t liveTable) own(version string) string { return strings.TrimPrefix(version, string(t.kind)+":") }

func (t liveTable) Current() string { return versioned.SQLName(t.name, "") }

// At gives the table as it is now. Whoever reads it must ask for its version again afterwards.
func (t liveTable) At(string) (string, error) { return t.Current(), nil }

func (t liveTable) Changes(ctx context.Context, history versioned.History) (*versioned.Changes, error) {
	if history.From == history.Now && history.To == history.Now {
		return nil, nil
	}
	history.From = t.own(history.From)
	history.To = t.own(history.To)
	history.Now = t.own(history.Now)
	return t.live.Changes(ctx, history)
}

// liveUse is how a query uses a live table.
type liveUse struct {
	Kind kind `json:"kind"`
	// Columns are those that the table's version must cover.
	Columns []versioned.Column `json:"columns,omitempty"`
	// MayBeFiltered means that a direct read is not known to give every row.
	MayBeFiltered bool `json:"may_be_filtered,omitzero"`
	// named are the columns that the definitions name. They matter only while the version is taken.
	named []string
}

// liveTables are those of a query, by name.
type liveTables map[string]*liveUse

// findLive sorts the scans that are not Iceberg's into kinds. It fails if one can have no version.
func (c *Client) findLive(ctx context.Context, p *planned, uses *analysis) (liveTables, error) {
	if len(p.others) == 0 {
		return nil, nil
	}
	if c.job.Cursor != nil {
		return nil, fmt.Errorf("%s is not an Iceberg table with a snapshot, which alone has a version under a cursor", p.others[0].name())
	}
	if len(p.snapshots) == 0 && !slices.ContainsFunc(p.others, otherScan.mayBeDeltaOrHive) {
		return nil, p.others[0].errOnlyChecksums()
	}
	var err error
	if p.catalogs, err = c.catalogs(ctx); err != nil {
		return nil, err
	}
	tables := liveTables{}
	var summed []otherScan
	for _, other := range p.others {
		k := p.catalogs[catalogOfScan(other.table)]
		scan, isUnderstood := k.parseScan(other.table, other.details)
		switch {
		case k == checksumKind:
			summed = append(summed, other)
		case !isUnderstood:
			return nil, fmt.Errorf("%s has no snapshot or other version", other.name())
		case tables[scan.Table] == nil:
			tables[scan.Table] = &liveUse{Kind: k, Columns: scan.Columns}
		default:
			tables[scan.Table].Columns = lineage.Distinct(slices.Concat(tables[scan.Table].Columns, scan.Columns))
		}
	}
	if len(summed) == 0 {
		return tables, nil
	}
	if len(tables)+len(p.snapshots) == 0 {
		return nil, summed[0].errOnlyChecksums()
	}
	for _, other := range summed {
		isOfCatalog := func(use reference) bool { return use.Catalog == catalogOfScan(other.table) }
		if uses == nil || !slices.ContainsFunc(uses.Tables, isOfCatalog) {
			return nil, fmt.Errorf("%s has no version, and Trino does not list it in the query's details at /v1/query", other.name())
		}
	}
	return tables, nil
}

// addUses notes what the definitions say of the tables. It adds those that are known by a checksum, as a plan need not
// name them: Trino may hand a whole join to their database.
func (tables liveTables) addUses(uses *analysis, d *definitions, kinds catalogs, snapshots map[string]string) {
	if uses == nil {
		for _, table := range tables {
			table.MayBeFiltered = true
		}
		return
	}
	// Trino need not list the columns that are read by TABLE t, which has no SELECT.
	mayReadUnlisted := d.terms().has(func(t term) bool { return t.is("table") })
	for _, use := range uses.Tables {
		name := use.Catalog + "." + use.Schema + "." + use.Table
		isSummed := kinds[use.Catalog] == checksumKind && slices.Contains(d.tables, name) && snapshots[name] == ""
		if isSummed && tables[name] == nil {
			tables[name] = &liveUse{Kind: checksumKind}
		}
		table := tables[name]
		if table == nil {
			continue
		}
		table.MayBeFiltered = table.MayBeFiltered || len(use.Filters) > 0
		var names []string
		for _, column := range use.Columns {
			names = append(names, column.Name)
		}
		table.named = lineage.Distinct(slices.Concat(table.named, names))
		if !isSummed {
			continue
		}
		if mayReadUnlisted || use.isRestricted() { // a filter or a mask may read any column
			names = append(names, checksum.AllColumns)
		}
		for _, name := range names {
			table.Columns = append(table.Columns, versioned.Column{Name: name})
		}
	}
}

// beside returns the tables' kinds by their names, together with some snapshots.
func (tables liveTables) beside(snapshots map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, snapshots)
	for name, table := range tables {
		all[name] = string(table.Kind)
	}
	return all
}

// addVersions asks for the live tables' versions, side by side.
func (c *Client) addVersions(ctx context.Context, to *Explained, tables liveTables, d *definitions) error {
	if len(tables) == 0 {
		return nil
	}
	if err := d.terms().requireCurrentTables(); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(tables))
	versions := make([]string, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(versionsAtOnce)
	// Without a view, the job's user is the one who reads the tables in the query too.
	if d.hasViews {
		group.Go(func() error { return c.checkUnrestricted(ctx, tables) })
	}
	for i, name := range names {
		table := c.openLive(tables[name].Kind, name)
		to.MayRecur = to.MayRecur || !table.isLogged()
		group.Go(func() (err error) {
			versions[i], err = table.version(ctx, tables[name].Columns)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	to.Live = tables
	for i, name := range names {
		to.Tables[name] = versions[i]
	}
	return nil
}

// requireCurrentTables fails if the SQL may read other rows than its tables have now. A plan prints such a read as any other scan.
func (ts terms) requireCurrentTables() (err error) {
	ts.walk(func(level terms, i int) {
		switch {
		case level.calls(i, "table"):
			err = errors.New("the query calls a table function, whose result has no version")
		case level[i].is("as") && level.at(i+1).is("of") && level.at(i-2).is("for"):
			err = errors.New("the query reads an earlier version of a table, and also a table that is not Iceberg's")
		}
	})
	return err
}

// checkUnrestricted fails unless the job's user sees the tables whole, as a view's owner may. A plan would not tell, for
// a connector may take a row filter into its scan.
func (c *Client) checkUnrestricted(ctx context.Context, tables liveTables) error {
	var selects []string
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		selected := []string{"1"}
		for _, column := range tables[name].named {
			selected = append(selected, sqltype.QuoteName(column))
		}
		selects = append(selects, fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(selected, ", "), versioned.SQLName(name, "")))
	}
	uses, err := c.analyze(ctx, strings.Join(selects, ", "))
	switch {
	case err != nil:
		return fmt.Errorf("the tables behind the query's views cannot be read directly (%w)", err)
	case uses == nil:
		return fmt.Errorf("%w, which would show whether the tables behind its views can be read whole", statement.ErrNoDetails)
	case slices.ContainsFunc(uses.Tables, reference.isRestricted):
		return ErrHidden
	}
	return nil
}

// Listings returns a listing of each table whose version says nothing of its rows. Those of an earlier version serve
// for the tables that have had no commit since, so that an idle run asks nothing.
func (r *Relation) Listings(ctx context.Context, now, earlier run.Version) (map[string]string, error) {
	listings := map[string]string{}
	for name, version := range now.Tables {
		live, _ := r.client.table(name, version).(liveTable)
		logged, isLogged := live.live.(versioned.Logged)
		if !isLogged {
			continue
		}
		var err error
		listing := earlier.Listings[name]
		if earlier.Tables[name] != version {
			listing, err = logged.List(ctx)
		}
		// Without one, a commit that no change feed covers only makes a run compare everything.
		if IsBusy(err) || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if err == nil && listing != "" {
			listings[name] = listing
		}
	}
	if len(listings) == 0 {
		return nil, nil
	}
	return listings, nil
}
