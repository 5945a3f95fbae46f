# Trino: open on 8080, and with a password over TLS on 8443.

trino_ports() { echo 8080 8443; }

trino_install() { tools_install; }

trino_start() {
	local home=$TOOLS/opt/trino-server dir=$STATE/trino plugin
	rm -rf "${dir:?}"/{etc,plugin}
	mkdir -p "$dir"/{plugin,iceberg}
	cp -R "$DEV/etc/trino" "$dir/etc"
	# Loading all of the plugins would take minutes.
	for plugin in tpch memory iceberg password-authenticators; do
		ln -s "$home/plugin/$plugin" "$dir/plugin/"
	done
	"$DEV/certificates" "$dir/tls"

	export TRINO_STATE=$dir
	launch trino "$JDK/bin/java" "-Xmx$(heap 5g 2g)" "@$dir/etc/jvm.options" -cp "$home/lib/*" \
		-Dconfig=etc/config.properties -Dlog.levels-file=etc/log.properties \
		-Dnode.environment=local -Dnode.id=local -Dnode.data-dir="$dir" -Dplugin.dir="$dir/plugin" \
		io.trino.server.TrinoServer
}

trino_answers() {
	[[ $(http_get http://127.0.0.1:8080/v1/info) == *'"starting":false'* ]] && trino_runs_queries
}

# Trino says it has started a few seconds before it has a node to run a query on.
trino_runs_queries() {
	local user='X-Trino-User: stack' next='"nextUri":"([^"]+)"' reply
	reply=$(http_get -H "$user" -d 'SELECT max(name) FROM tpch.tiny.region' http://127.0.0.1:8080/v1/statement) || return
	while [[ $reply =~ $next ]]; do
		reply=$(http_get -H "$user" "${BASH_REMATCH[1]}") || return
	done
	[[ $reply == *'"state":"FINISHED"'* ]]
}
