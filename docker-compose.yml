# The local stack in containers: "make up". Every port is published on loopback only.
name: trino2es

x-patient: &patient
  interval: 3s
  timeout: 10s
  retries: 100

services:
  trino:
    image: trinodb/trino:476
    environment:
      TRINO_STATE: /data/trino
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./dev/etc/trino/catalog:/etc/trino/catalog:ro
      - trino:/data/trino
    # The image sizes its heap from this.
    mem_limit: 4g
    healthcheck:
      <<: *patient
      test: [CMD, trino, --execute, SELECT max(name) FROM tpch.tiny.region]

  elasticsearch:
    image: elasticsearch:8.19.4
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - elasticsearch:/usr/share/elasticsearch/data
    healthcheck:
      <<: *patient
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=1s"]

  temporal:
    image: temporalio/temporal:1.7.0
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      <<: *patient
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]

  kafka:
    image: apache/kafka:4.2.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A client dials the address it is told, so the host and the containers each need a listener.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *patient
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]

  worker:
    build: .
    restart: unless-stopped
    # Time to drain. The default is 10 seconds.
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    volumes:
      - worker:/var/lib/trino2es
    environment:
      TRINO_URL: http://trino2es@trino:8080
      ELASTICSEARCH_URL: http://elasticsearch:9200
      TEMPORAL_ADDRESS: temporal:7233
      KAFKA_BROKERS: kafka:19092
    depends_on:
      trino: {condition: service_healthy}
      elasticsearch: {condition: service_healthy}
      temporal: {condition: service_healthy}
      kafka: {condition: service_healthy}

volumes:
  trino:
  elasticsearch:
  temporal:
  kafka:
  worker:
