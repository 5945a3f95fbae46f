//go:build lake

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

// icebergStore has only plain commits and chores, as the model's other sequences cover Iceberg.
type icebergStore struct {
	source *modelSource
	table  string
}

func newIcebergStore(source *modelSource, first content) store {
	return icebergStore{source, source.env.Table("AS " + source.env.queryOf(first))}
}

func (s icebergStore) name() string { return s.table }

func (s icebergStore) commit(old, now content) { deleteAndInsert(s.source.env, s.table, old, now) }

func (s icebergStore) maintain(chore model.Chore, _, now content) {
	if !slices.Contains([]model.Chore{model.Compact, model.Expire, model.Remake}, chore) {
		chore = model.Replace
	}
	s.source.doChore(s.table, chore, "AS "+s.source.env.queryOf(now))
}

func deleteAndInsert(e *env, table string, old, now content) {
	if gone := old.without(now); len(gone.rows) > 0 {
		e.SQLf("DELETE FROM %s WHERE %s", table, gone.keysIn())
	}
	if added := now.without(old); len(added.rows) > 0 {
		e.SQLf("INSERT INTO %s %s", table, e.queryOf(added))
	}
}

type postgresStore struct {
	env   *env
	table string
}

func newPostgresStore(e *env, first content) store {
	return postgresStore{e, e.PostgresTable("AS " + e.queryOf(first))}
}

func (s postgresStore) name() string { return s.table }

func (s postgresStore) commit(old, now content) { deleteAndInsert(s.env, s.table, old, now) }

func (s postgresStore) maintain(chore model.Chore, old, now content) {
	if chore != model.Remake {
		s.commit(old, now)
		return
	}
	s.env.SQL("DROP TABLE " + s.table)
	s.env.SQLf("CREATE TABLE %s AS %s", s.table, s.env.queryOf(now))
}

type deltaStore struct {
	*deltaTable
	// before is the version that the last commit followed, or -1 if the last change was no commit.
	before int
}

func newDeltaStore(e *env, first content, properties map[string]string) store {
	return &deltaStore{e.deltaTableOf(first.forDelta(), first.deltaLayout(properties)), -1}
}

func (c content) forDelta() deltaRows { return deltaRows{c.columns, c.lists()} }

// deltaLayout leaves a table without partitions where Hive's would be by shop.
func (c content) deltaLayout(properties map[string]string) deltaLayout {
	if c.partition() == "shop" {
		return deltaLayout{Properties: properties}
	}
	return deltaLayout{PartitionBy: []string{c.partition()}, Properties: properties}
}

func (s *deltaStore) name() string { return s.Name }

// commit makes one commit, with the operation that a person would use.
func (s *deltaStore) commit(old, now content) {
	gone, added := old.without(now), now.without(old)
	isDeleted := func(row object) bool { return !added.has(now.key, row[now.key]) }
	var version int
	switch {
	case len(gone.rows) == 0:
		version = s.run("write(rows, mode='append')", added.forDelta())
	case len(added.rows) == 0:
		version = s.Delete(gone.keysIn())
	case !slices.ContainsFunc(gone.rows, isDeleted):
		const merge = "table().merge(rows, args[0], 's', 't').when_matched_update_all().when_not_matched_insert_all().execute()"
		version = s.run(merge, added.forDelta(), fmt.Sprintf("s.%s = t.%[1]s", now.key))
	default:
		version = s.run("write(rows, mode='overwrite', predicate=args[0])", added.forDelta(), gone.keysIn()+" OR "+added.keysIn())
	}
	s.before = version - 1
}

func (s *deltaStore) maintain(chore model.Chore, _, now content) {
	switch {
	case chore == model.Compact:
		s.Optimize()
	case chore == model.Expire:
		s.Vacuum()
		s.Do("table().create_checkpoint()")
	case chore == model.RollBack && s.before >= 0:
		s.Restore(s.before)
	case chore == model.Remake, chore == model.Repartition:
		s.layout = now.deltaLayout(s.layout.Properties)
		s.remake(now.forDelta())
	case chore == model.DropColumn, chore == model.RenewColumn:
		s.run("write(rows, mode='overwrite', schema_mode='overwrite', partition_by=args[0] or None)", now.forDelta(), s.layout.PartitionBy)
	default:
		s.run("write(rows, mode='overwrite')", now.forDelta())
	}
	s.before = -1
}

type hiveStore struct {
	hiveTable
	overwrites int
}

func newHiveStore(e *env, first content) store {
	return &hiveStore{hiveTable: e.HiveTable(e.hiveDefinition(first))}
}

func (e *env) hiveDefinition(c content) string {
	return fmt.Sprintf("WITH (partitioned_by = ARRAY['%s']) AS %s", c.partition(), e.queryOf(c))
}

func (s *hiveStore) name() string { return s.Name }

// commit adds files where rows are only added. Otherwise it drops the partitions that are left empty, and overwrites the others.
func (s *hiveStore) commit(old, now content) {
	gone, added, by := old.without(now), now.without(old), now.partition()
	if len(gone.rows) == 0 {
		if len(added.rows) > 0 {
			s.env.SQLf("INSERT INTO %s %s", s.Name, s.env.queryOf(added))
		}
		return
	}
	var emptied []string
	for _, row := range gone.where(func(row object) bool { return !now.has(by, row[by]) }).rows {
		emptied = append(emptied, by+" IS NOT DISTINCT FROM "+strings.ReplaceAll(encodeJSON(s.env.t, row[by]), `"`, "'"))
	}
	slices.Sort(emptied)
	for _, condition := range slices.Compact(emptied) {
		s.env.SQLf("DELETE FROM %s WHERE %s", s.Name, condition)
	}
	s.overwrite(now.where(func(row object) bool { return gone.has(by, row[by]) || added.has(by, row[by]) }))
}

// overwrite replaces the partitions of some rows. Every other time, the new files take the old ones' names.
func (s *hiveStore) overwrite(c content) {
	if len(c.rows) == 0 {
		return
	}
	before := s.firstFiles()
	s.Overwrite(s.env.queryOf(c))
	s.overwrites++
	if s.overwrites%2 == 1 {
		return
	}
	for folder, file := range s.firstFiles() {
		if name := cmp.Or(before[folder], file); name != file {
			require.NoError(s.env.t, os.Rename(file, name))
		}
	}
}

// firstFiles returns a data file of each partition, by its folder. Trino begins their names with the date.
func (s *hiveStore) firstFiles() map[string]string {
	paths, err := filepath.Glob(filepath.Join(s.Folder, "*=*", "[0-9]*"))
	require.NoError(s.env.t, err)
	files := map[string]string{}
	for _, path := range slices.Backward(paths) {
		files[filepath.Dir(path)] = path
	}
	return files
}

func (s *hiveStore) maintain(chore model.Chore, old, now content) {
	switch chore {
	case model.Compact:
		s.overwrite(now)
	case model.Expire, model.Replace, model.RollBack:
		s.commit(old, now)
	default:
		s.env.SQL("DROP TABLE " + s.Name)
		s.env.SQLf("CREATE TABLE %s %s", s.Name, s.env.hiveDefinition(now))
	}
}
