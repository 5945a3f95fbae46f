# Trino: open on 8080, and with a password over TLS on 8443.

TRINO_VERSION=${TRINO_VERSION:-476}
TRINO_DIST=$CACHE/trino-476
TRINO_434=$CACHE/trino-434/opt/trino-server

trino_ports() { echo 8080 8443; }

trino_install() {
	case $TRINO_VERSION in
	434) trino_434_install ;;
	476) trino_476_install ;;
	*) die "TRINO_VERSION is 476 or 434, not $TRINO_VERSION" ;;
	esac
}

trino_434_install() {
	jdk_install
	conda_install "$CACHE/trino-434" --no-deps trino-server=434
}

trino_476_install() {
	new_jdk_install
	[[ -e $TRINO_DIST/.complete ]] && return
	have unzip || die "install unzip and run this again"
	say "installing $(basename "$TRINO_DIST") from Maven Central"
	rm -rf "$TRINO_DIST"
	maven_fetch "$DEV/etc/trino.sha256" "$TRINO_DIST"
	tar -xzf "$TRINO_DIST/trino-server-core-476.tar.gz" -C "$TRINO_DIST" --strip-components=1
	local plugin
	for plugin in tpch memory iceberg; do
		unzip -q "$TRINO_DIST/trino-$plugin-476.zip" -d "$TRINO_DIST"
		mv "$TRINO_DIST/trino-$plugin-476" "$TRINO_DIST/plugin/$plugin"
	done
	rm "$TRINO_DIST"/*.zip "$TRINO_DIST"/*.tar.gz
	touch "$TRINO_DIST/.complete"
}

trino_start() {
	local home=$TRINO_DIST jdk=$NEW_JDK dir=$STATE/trino
	rm -rf "${dir:?}"/{etc,plugin}
	# The two versions keep their tables apart, as neither reads the other's paths.
	mkdir -p "$dir"/{plugin,iceberg,lake}
	cp -R "$DEV/etc/trino" "$dir/etc"
	if [[ $TRINO_VERSION == 434 ]]; then
		home=$TRINO_434 jdk=$JDK
		cp -R "$DEV/etc/trino-434/." "$dir/etc"
	fi
	"$DEV/certificates" "$dir/tls"
	[[ -z ${TRINO_SPOOLING:-} ]] || spool_configure "$dir/etc"
	trino_launch trino "$home" "$jdk" "$(heap 5g 2g)" tpch memory iceberg geospatial password-authenticators
}

# trino_launch SERVER HOME JDK HEAP PLUGIN...
trino_launch() {
	local server=$1 home=$2 jdk=$3 heap=$4 dir=$STATE/$1 plugin
	shift 4
	mkdir -p "$dir/plugin"
	# Loading all of the plugins would take minutes.
	for plugin in "$@"; do
		ln -s "$home/plugin/$plugin" "$dir/plugin/"
	done
	export TRINO_STATE=$dir AWS_EC2_METADATA_DISABLED=true
	launch "$server" "$jdk/bin/java" "-Xmx$heap" "@$dir/etc/jvm.options" -cp "$home/lib/*" \
		-Dconfig=etc/config.properties -Dlog.levels-file=etc/log.properties \
		-Dnode.environment=local -Dnode.id=local -Dnode.data-dir="$dir" -Dplugin.dir="$dir/plugin" \
		io.trino.server.TrinoServer
}

trino_answers() { trino_answers_on 8080; }

trino_answers_on() {
	[[ $(http_get "http://127.0.0.1:$1/v1/info") == *'"starting":false'* ]] && trino_runs_queries "$1"
}

# Trino says it has started a few seconds before it has a node to run a query on.
trino_runs_queries() {
	local user='X-Trino-User: stack' next='"nextUri":"([^"]+)"' reply
	reply=$(http_get -H "$user" -d 'SELECT max(name) FROM tpch.tiny.region' "http://127.0.0.1:$1/v1/statement") || return
	while [[ $reply =~ $next ]]; do
		reply=$(http_get -H "$user" "${BASH_REMATCH[1]}") || return
	done
	[[ $reply == *'"state":"FINISHED"'* ]]
}
