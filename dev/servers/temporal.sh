# Temporal's development server, with its Web UI.

temporal_ports() { echo 7233 8233; }

temporal_install() { tools_install; }

temporal_start() {
	launch temporal "$TOOLS/bin/temporal" server start-dev --ip 127.0.0.1 --port 7233 --ui-port 8233 \
		--db-filename temporal.db --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=NORMAL
}

temporal_answers() {
	http_get http://127.0.0.1:8233/api/v1/namespaces/default >/dev/null
}
