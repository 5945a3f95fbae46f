# Temporal's development server, with its Web UI.

TEMPORAL=$CACHE/temporal-1.7.0/bin/temporal

temporal_ports() { echo 7233 8233; }

temporal_install() { conda_install "$CACHE/temporal-1.7.0" temporalio-cli=1.7.0; }

temporal_start() {
	# One partition a task queue, and a lazier garbage collector, spare the tests much of Temporal's processor time.
	GOGC=400 launch temporal "$TEMPORAL" server start-dev --ip 127.0.0.1 --port 7233 --ui-port 8233 \
		--db-filename temporal.db --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=NORMAL \
		--dynamic-config-value matching.numTaskqueueReadPartitions=1 --dynamic-config-value matching.numTaskqueueWritePartitions=1
}

temporal_answers() {
	http_get http://127.0.0.1:8233/api/v1/namespaces/default >/dev/null
}
