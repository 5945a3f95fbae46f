# PostgreSQL, behind the catalog postgresql of the second Trino. It runs only when it is named.

# Not in $CACHE: started by root, it runs as nobody, and it finds its time zones by the path where it was installed.
POSTGRES_PREFIX=$STATE/postgresql-17

postgres_ports() { echo 5433; }

postgres_install() { conda_install "$POSTGRES_PREFIX" postgresql=17; }

postgres_start() {
	local dir=$STATE/postgres drop_root=()
	if ((EUID == 0)); then
		chown 65534:65534 "$dir"
		drop_root=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	cd "$dir" || return
	if [[ ! -d data ]]; then
		echo local-only-password >password
		# Trino opens a connection for each request, so the rounds of hashing of SCRAM would be most of their cost.
		${drop_root[@]+"${drop_root[@]}"} "$POSTGRES_PREFIX/bin/initdb" --pgdata=data --username=trino --pwfile=password \
			--auth=md5 --encoding=UTF8 --no-locale --no-sync >/dev/null
	fi
	launch postgres ${drop_root[@]+"${drop_root[@]}"} "$POSTGRES_PREFIX/bin/postgres" -D data -h 127.0.0.1 -p 5433 \
		-c unix_socket_directories= -c fsync=off
}

postgres_answers() { "$POSTGRES_PREFIX/bin/pg_isready" --quiet --host=127.0.0.1 --port=5433 --username=trino --dbname=postgres; }
