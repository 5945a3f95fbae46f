package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math"
	"net/http"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

// ordersMapping is the same for every contender.
var ordersMapping = object{"properties": object{
	"orderkey": object{"type": "long"}, "custkey": object{"type": "long"}, "orderstatus": object{"type": "keyword"},
	"totalprice": object{"type": "double"}, "orderdate": object{"type": "date"}, "orderpriority": object{"type": "keyword"},
	"clerk": object{"type": "keyword"}, "shippriority": object{"type": "integer"}, "comment": object{"type": "keyword"},
}}

// orderJSON is the SQL for an order's document.
const orderJSON = `json_format(CAST(CAST(
	ROW(orderkey, custkey, orderstatus, totalprice, orderdate, orderpriority, clerk, shippriority, comment) AS
	ROW(orderkey bigint, custkey bigint, orderstatus varchar, totalprice double, orderdate date,
		orderpriority varchar, clerk varchar, shippriority integer, comment varchar)) AS json))`

// orders are the rows that the contenders load: those of a table, with an expression for their price.
type orders struct{ table, price string }

// ordersAt copies TPC-H's orders to Iceberg, unless an earlier run has.
func ordersAt(ctx context.Context, scale float64) (orders, error) {
	table, err := keptTable(ctx, "orders", scale)
	return orders{table, "totalprice"}, err
}

func (o orders) query() string {
	return "SELECT orderkey, custkey, orderstatus, " + o.price + " AS totalprice, " +
		"orderdate, orderpriority, clerk, shippriority, comment FROM " + o.table
}

// raised changes the price of a share of the orders. It does so in the query, so that the table stays as it is.
func (o orders) raised(share float64) orders {
	if share > 0 {
		o.price += " + IF(" + scattered(share) + ", 1, 0)"
	}
	return o
}

// scattered picks a share of the orders, evenly over the table.
func scattered(share float64) string {
	const prime = 1_000_003
	return fmt.Sprintf("orderkey * 2654435761 %% %d < %.0f", prime, share*prime)
}

func (ps programs) ordersJob(o orders) job.Job {
	j := ps.newJob("orders", o.query(), "orderkey")
	j.Mappings = encode(ordersMapping)
	return j
}

// checkOrders fails unless an index holds the orders of a query.
// It goes by what searches find, as the contenders write dates in different forms.
func checkOrders(ctx context.Context, index, query string) error {
	if err := checkSums(ctx, index, query); err != nil {
		return err
	}
	return checkSample(ctx, index, query)
}

func checkSums(ctx context.Context, index, query string) error {
	for _, field := range []string{"orderkey", "custkey", "totalprice"} {
		var want float64
		sum := fmt.Sprintf("SELECT CAST(sum(CAST(%s AS decimal(18, 2))) AS double) FROM (%s)", field, query)
		if err := localtrino.DB().QueryRowContext(ctx, sum).Scan(&want); err != nil {
			return err
		}
		var reply struct {
			Aggregations map[string]struct {
				Value float64 `json:"value"`
			} `json:"aggregations"`
		}
		sumRequest := encode(object{"size": 0, "aggs": object{field: object{"sum": object{"field": field}}}})
		if err := search(ctx, http.MethodPost, index+"/_search", sumRequest, &reply); err != nil {
			return err
		}
		// One changed row moves a sum by 1 or more.
		if got := reply.Aggregations[field].Value; math.Abs(got-want) > 0.5 {
			return fmt.Errorf("%s sums to %.2f in %s, and to %.2f in the query", field, got, index, want)
		}
	}
	return nil
}

// checkSample compares some orders field by field.
func checkSample(ctx context.Context, index, query string) error {
	const size = 200
	sampleSQL := fmt.Sprintf("SELECT orderkey, %s FROM (SELECT * FROM (%s) WHERE %s LIMIT %d)", orderJSON, query, scattered(0.002), size)
	rows, err := localtrino.DB().QueryContext(ctx, sampleSQL)
	if err != nil {
		return err
	}
	defer rows.Close()
	var keys []int64
	want := map[float64]object{}
	for rows.Next() {
		var key int64
		var text []byte
		var order object
		if err := rows.Scan(&key, &text); err != nil {
			return err
		}
		if err := json.Unmarshal(text, &order); err != nil {
			return err
		}
		keys, want[float64(key)] = append(keys, key), order
	}
	if err := rows.Err(); err != nil {
		return err
	}

	var reply struct {
		Hits struct {
			Hits []struct {
				Fields map[string][1]any `json:"fields"`
			} `json:"hits"`
		} `json:"hits"`
	}
	fields := []any{
		"orderkey", "custkey", "orderstatus", "totalprice", object{"field": "orderdate", "format": "yyyy-MM-dd"},
		"orderpriority", "clerk", "shippriority", "comment",
	}
	body := object{"size": 2 * size, "query": object{"terms": object{"orderkey": keys}}, "fields": fields, "_source": false}
	if err := search(ctx, http.MethodPost, index+"/_search", encode(body), &reply); err != nil {
		return err
	}
	if found := len(reply.Hits.Hits); found != len(keys) || found == 0 {
		return fmt.Errorf("%s has %d documents for %d sampled orders", index, found, len(keys))
	}
	for _, hit := range reply.Hits.Hits {
		key, _ := hit.Fields["orderkey"][0].(float64)
		for field, value := range want[key] {
			if got := hit.Fields[field][0]; got != value {
				return fmt.Errorf("order %.0f has the %s %v in %s, and %v in the query", key, field, got, index, value)
			}
		}
	}
	return nil
}
