apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "trino2es.workers" . }}
  labels: {{- include "trino2es.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "trino2es.name" . }}
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  {{- if .Values.tables.persistent }}
  {{- /* The volumes hold only copies, and no later StatefulSet would use them. */}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  {{- end }}
  selector:
    matchLabels: {{- include "trino2es.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "trino2es.labels" . | nindent 8 }}
      {{- /* A worker reads its connections once, so a change must replace the pods. */}}
      annotations: {{ merge (dict "checksum/connections" (toYaml .Values.connections | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ include "trino2es.name" . }}
      # A service called trino or temporal would otherwise set variables with those prefixes.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: worker
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args:
            - --config=/etc/trino2es/connections.yaml
            - {{ printf "--listen=%s:%v" .Values.listen.host .Values.listen.port | quote }}
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            - --log-format=json
          env:
            - {name: TRINO2ES_DATA_DIR, value: /var/lib/trino2es}
            {{- range $name, $value := .Values.env }}
            - {name: {{ quote $name }}, value: {{ toString $value | toJson }}}
            {{- end }}
          envFrom:
            {{- range .Values.envFromSecrets }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          ports: [{name: metrics, containerPort: {{ .Values.listen.port }}}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tables, mountPath: /var/lib/trino2es}
            - {name: connections, mountPath: /etc/trino2es, readOnly: true}
            {{- if .Values.secretFiles }}
            - {name: secrets, mountPath: /run/secrets/trino2es, readOnly: true}
            {{- end }}
      volumes:
        - {name: connections, configMap: {name: {{ include "trino2es.name" . }}}}
        {{- with .Values.secretFiles }}
        - {name: secrets, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if not .Values.tables.persistent }}
        - {name: tables, emptyDir: {sizeLimit: {{ quote .Values.tables.size }}}}
        {{- end }}
  {{- if .Values.tables.persistent }}
  volumeClaimTemplates:
    - metadata: {name: tables}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.tables.size }}}}
        {{- with .Values.tables.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
