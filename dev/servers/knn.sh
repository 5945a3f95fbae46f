# An OpenSearch with the k-NN plugin, for vector search. It runs only when it is named, and never asks for a password.
# The plugin comes without its native libraries, so Lucene is its only engine.

KNN_PLUGIN=$CACHE/opensearch-knn-2.19.1.0

knn_ports() { echo 9204 9304; }

knn_install() {
	[[ $OPENSEARCH_VERSION == 2.19.1 ]] || die "knn needs OPENSEARCH_VERSION=2.19.1"
	opensearch_install
	plugin_install "$KNN_PLUGIN" "$DEV/etc/opensearch-knn.sha256"
}

knn_start() {
	local SEARCH_SECURITY= SEARCH_PLUGIN=$KNN_PLUGIN
	opensearch_node knn 512m "$SINGLE_NODE"
}

knn_answers() { search_answers 9204; }
