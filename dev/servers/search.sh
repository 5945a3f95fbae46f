# The two search servers. They share an ancestor, and so their layout and their start-up.

OPENSEARCH_VERSION=${OPENSEARCH_VERSION:-2.19.1}
ELASTICSEARCH_VERSION=${ELASTICSEARCH_VERSION:-8.19.4}
OPENSEARCH_PREFIX=$CACHE/opensearch-$OPENSEARCH_VERSION
ELASTICSEARCH_DIST=$CACHE/elasticsearch-$ELASTICSEARCH_VERSION

opensearch_ports() { echo 9200 9300; }
elasticsearch_ports() { echo 9201 9301; }

opensearch_install() {
	conda_install "$OPENSEARCH_PREFIX" --no-deps "opensearch=$OPENSEARCH_VERSION"
	if [[ $OPENSEARCH_VERSION == 2.* ]]; then jdk_install; else new_jdk_install; fi
	[[ -z ${SEARCH_SECURITY:-} ]] || security_install
}

elasticsearch_install() {
	[[ -e $ELASTICSEARCH_DIST/.complete ]] && return
	have unzip || die "install unzip and run this again"
	say "installing $(basename "$ELASTICSEARCH_DIST") from Maven Central"
	maven_fetch "$DEV/etc/elasticsearch-$ELASTICSEARCH_VERSION.sha256" "$CACHE"
	unzip -q -o "$ELASTICSEARCH_DIST.zip" -d "$CACHE"
	rm "$ELASTICSEARCH_DIST.zip"
	touch "$ELASTICSEARCH_DIST/.complete"
}

# plugin_install DIR LIST unpacks the one download of LIST, which is named as DIR is.
plugin_install() {
	[[ -e $1/.complete ]] && return
	say "installing $(basename "$1") from Maven Central"
	maven_fetch "$2" "$CACHE"
	unzip -q -o "$1.zip" -d "$1"
	rm "$1.zip"
	touch "$1/.complete"
}

SINGLE_NODE='discovery.type: single-node'

opensearch_start() { opensearch_node opensearch "$(heap 2g 1g)" "$SINGLE_NODE"; }

# opensearch_node SERVER HEAP SETTING...
opensearch_node() {
	[[ $OPENSEARCH_VERSION == 2.* ]] || local JDK=$NEW_JDK
	search_start opensearch "$OPENSEARCH_PREFIX/libexec/opensearch" OPENSEARCH "$@"
}

elasticsearch_start() {
	search_start elasticsearch "$ELASTICSEARCH_DIST" ES elasticsearch "$(heap 2g 512m)" \
		"$SINGLE_NODE" 'xpack.security.enabled: false'
}

# search_start PRODUCT DISTRIBUTION VARIABLE_PREFIX SERVER HEAP SETTING...
search_start() {
	local product=$1 dist=$2 prefix=$3 server=$4 heap=$5
	shift 5
	local dir=$STATE/$server jdk=$JDK drop_root=() http transport
	local home=$dir/home
	read -r http transport <<<"$("${server}_ports")"

	rm -rf "${dir:?}"/{home,jdk}
	mkdir -p "$home"/{plugins,logs} "$dir"/{data,tmp}
	cp -R "$dist"/{bin,config,lib,modules} "$home"
	[[ ! -d $dist/agent ]] || cp -R "$dist/agent" "$home"
	[[ -z ${SEARCH_PLUGIN:-} ]] || cp -R "$SEARCH_PLUGIN" "$home/plugins"
	cat >"$home/config/$product.yml" <<EOT
cluster.name: $product
network.host: 127.0.0.1
http.port: $http
transport.port: $transport
path.data: $dir/data
cluster.routing.allocation.disk.threshold_enabled: false
$(printf '%s\n' "$@")
EOT
	[[ -z ${SEARCH_SECURITY:-} ]] || "${product}_secure" "$home"

	if ((EUID == 0)); then
		# Neither server runs as root, and nobody cannot read root's cache.
		jdk=$dir/jdk
		mkdir "$jdk"
		cp -RL "$JDK"/{bin,conf,lib,release} "$jdk"
		chown -R 65534:65534 "$dir"
		drop_root=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	launch "$server" ${drop_root[@]+"${drop_root[@]}"} env "${prefix}_JAVA_HOME=$jdk" \
		"${prefix}_TMPDIR=$dir/tmp" "${prefix}_JAVA_OPTS=-Xms$heap -Xmx$heap" "$home/bin/$product"
}

search_answers() {
	http_get --user admin:local-only-password "http://127.0.0.1:$1/_cluster/health?wait_for_status=yellow&timeout=1s" >/dev/null
}

opensearch_answers() { search_answers 9200; }
elasticsearch_answers() { search_answers 9201; }
