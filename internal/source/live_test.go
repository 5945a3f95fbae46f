package source

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyCurrentTablesHaveLiveVersions(t *testing.T) {
	for sql, refusal := range map[string]string{
		"SELECT * FROM (TABLE a) JOIN b USING (id)":                  "",
		"SELECT a AS of FROM t WHERE b = 'FOR VERSION AS OF 1'":      "",
		"SELECT * FROM a, table (pg.system.query(query => 'x'))":     "table function",
		"SELECT * FROM a WHERE id IN (TABLE b FOR VERSION AS OF 1)":  "earlier version",
		"SELECT * FROM a for timestamp /* when */ as of DATE '2024'": "earlier version",
	} {
		err := parseTerms(sql).requireCurrentTables()
		if refusal == "" {
			require.NoError(t, err, sql)
			continue
		}
		require.ErrorContains(t, err, refusal, sql)
	}
}
