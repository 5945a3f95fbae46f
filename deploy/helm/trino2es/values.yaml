image:
  # Where you have pushed the image from dist/.
  repository: trino2es
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

replicas: 2

# Settings that are no secret, such as TRINO_URL, ELASTICSEARCH_URL, EMBEDDINGS_URL and TEMPORAL_ADDRESS.
env: {}

# Secrets whose keys become variables, such as TRINO_PASSWORD.
envFromSecrets: []

# A Secret whose keys become files in /run/secrets/trino2es. They can be rotated without a restart,
# unlike variables.
secretFiles: ""

# The file of named connections, as docs/reference/connections.md describes it. It holds no secrets.
connections: {}

logLevel: info

# Metrics and probes. They have no authentication.
listen:
  host: 0.0.0.0
  port: 9464

# Each worker's copies of Kafka topics. Unless persistent, they are read again after a pod has moved.
# Changing persistent, or the size or class of persistent volumes, replaces the workers and their volumes.
tables:
  persistent: false
  size: 10Gi
  storageClass: ""

serviceAccount:
  # For example eks.amazonaws.com/role-arn, which gives the workers an IAM role.
  annotations: {}

resources:
  requests: {cpu: 500m, memory: 512Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
