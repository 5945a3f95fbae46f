//go:build !short

package twin

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/config"
	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/localtrino"
	"trino2es/internal/servers"
)

func realServers() connect.Servers {
	return servers.Env(must(config.Load("")), nil, nil).Servers
}

func TestTrinoKeepsTheSourceContract(t *testing.T) { sourceContract(t, realServers()) }

func TestTrinoKeepsTheCommitsContract(t *testing.T) {
	table := "iceberg.contract.t_" + strings.ToLower(rand.Text())
	require.NoError(t, localtrino.Run(t.Context(), "CREATE SCHEMA IF NOT EXISTS iceberg.contract", "CREATE TABLE "+table+" (id bigint, seq bigint, gone boolean)"))
	defer func() { require.NoError(t, localtrino.Run(t.Context(), "DROP TABLE "+table)) }()
	commitsContract(t, realServers(), table, func(id, seq int64, gone bool) {
		require.NoError(t, localtrino.Run(t.Context(), fmt.Sprintf("INSERT INTO %s VALUES (%d, %d, %t)", table, id, seq, gone)))
	})
}

func TestTheServersKeepTheIndexContract(t *testing.T) {
	for name, url := range map[string]string{"OpenSearch": "http://127.0.0.1:9200", "Elasticsearch": "http://127.0.0.1:9201"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ELASTICSEARCH_URL", url)
			cluster, prefix := must(realServers().Cluster(job.Job{})), "contract_"+strings.ToLower(rand.Text())
			defer cluster.Close()
			send := func(method, path string) {
				reply, err := http.DefaultClient.Do(must(http.NewRequest(method, url+"/"+path, nil)))
				require.NoError(t, err)
				require.NoError(t, reply.Body.Close())
			}
			indexContract(t, cluster, prefix, func(name string) { send(http.MethodPost, name+"/_close") })
			for _, info := range must(cluster.Indices.InspectPrefix(t.Context(), prefix)) {
				send(http.MethodDelete, info.Name)
			}
		})
	}
}
