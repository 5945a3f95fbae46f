# A second Trino, on 8081. It is 434, the version for which Delta, Hive and PostgreSQL connectors can be had. It runs only when it is named.

lake_ports() { echo 8081; }

lake_install() { trino_434_install; }

lake_start() {
	local dir=$STATE/lake
	rm -rf "${dir:?}"/{etc,plugin}
	mkdir -p "$dir"/{etc/catalog,iceberg,delta,hive}
	cp "$DEV"/etc/trino/catalog/{tpch,memory}.properties "$dir/etc/catalog"
	cp -R "$DEV/etc/trino/log.properties" "$DEV/etc/trino-434/." "$DEV/etc/lake/." "$dir/etc"
	trino_launch lake "$TRINO_434" "$JDK" "$(heap 3g 2g)" tpch memory iceberg delta-lake hive postgresql
}

lake_answers() { trino_answers_on 8081; }
