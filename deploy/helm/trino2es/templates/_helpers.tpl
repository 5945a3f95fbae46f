{{- /* A StatefulSet's name may have 52 characters, as its pods' labels add to it. */ -}}
{{- define "trino2es.name" -}}
{{- ternary .Release.Name (printf "%s-trino2es" .Release.Name) (contains "trino2es" .Release.Name) | trunc 52 | trimSuffix "-" | quote -}}
{{- end -}}

{{- /* Kubernetes refuses to change a StatefulSet's claims, so other claims get another name, and Helm replaces it. */ -}}
{{- define "trino2es.workers" -}}
{{- if .Values.tables.persistent -}}
{{- $claim := printf "%v %v" .Values.tables.size (.Values.tables.storageClass | default "") | sha256sum | trunc 6 -}}
{{- printf "%s-%s" (include "trino2es.name" . | trimAll "\"" | trunc 45 | trimSuffix "-") $claim | quote -}}
{{- else -}}
{{- include "trino2es.name" . -}}
{{- end -}}
{{- end -}}

{{- define "trino2es.labels" -}}
app.kubernetes.io/name: trino2es
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}
