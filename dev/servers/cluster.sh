# An OpenSearch cluster of two nodes, for the tests that need replicas. It never asks for a password.

node1_ports() { echo 9202 9302; }
node2_ports() { echo 9203 9303; }

node1_install() { opensearch_install; }
node2_install() { opensearch_install; }

node1_start() { node_start node1; }
node2_start() { node_start node2; }

node_start() {
	local SEARCH_SECURITY=
	opensearch_node "$1" 512m \
		"node.name: $1" \
		'discovery.seed_hosts: ["127.0.0.1:9302", "127.0.0.1:9303"]' \
		'cluster.initial_cluster_manager_nodes: [node1]'
}

# A node counts as up only once the other has joined it.
node_answers() { http_get "http://127.0.0.1:$1/_cluster/health?wait_for_nodes=2&timeout=1s" >/dev/null; }

node1_answers() { node_answers 9202; }
node2_answers() { node_answers 9203; }
