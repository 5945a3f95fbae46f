# One Kafka node in KRaft mode: open on 9092, SASL over TLS on 9094. The jars include Kafka Streams.

KAFKA_LIBS=$CACHE/kafka-4.2.1

kafka_ports() { echo 9092 9093 9094; }

kafka_install() {
	[[ -e $KAFKA_LIBS/.complete ]] && return
	say "installing $(basename "$KAFKA_LIBS") from Maven Central"
	maven_fetch "$DEV/etc/kafka.sha256" "$KAFKA_LIBS"
	touch "$KAFKA_LIBS/.complete"
}

kafka_start() {
	local java=("$JDK/bin/java" -Xmx1g -cp "$KAFKA_LIBS/*") log=$STATE/logs/kafka.log
	local user='name=trino2es,password=local-only-password'
	cd "$STATE/kafka" || return
	cp "$DEV/etc/kafka.properties" .
	"$DEV/certificates" tls
	if [[ ! -f data/meta.properties ]]; then
		"${java[@]}" kafka.tools.StorageTool format --config kafka.properties --cluster-id dHJpbm8yZXMtbG9jYWwtMQ \
			--add-scram "SCRAM-SHA-256=[$user]" --add-scram "SCRAM-SHA-512=[$user]" >"$log" 2>&1 ||
			die "could not format Kafka's storage; its log is $log"
	fi
	launch kafka "${java[@]}" kafka.Kafka kafka.properties
}

# The broker opens its ports before it serves requests, so its log is asked too.
kafka_answers() {
	grep -qs 'Kafka Server started' "$STATE/logs/kafka.log" && port_answers 9092
}
