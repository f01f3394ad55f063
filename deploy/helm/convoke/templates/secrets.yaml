{{- if and .Values.secret.existing .Values.secret.values }}
{{- fail "Set secret.existing or secret.values, not both." }}
{{- end }}
{{- if not .Values.secret.existing }}
{{- range list "CONVOKE_TOKEN" "CONVOKE_SECRET_KEY" "REDIS_URL" }}
{{- $_ := required (printf "Set secret.existing to a Secret that holds %s, or set secret.values.%s." . .) (get $.Values.secret.values .) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "convoke.name" . }}
  labels: {{- include "convoke.labels" . | nindent 4 }}
data:
  {{- range $name, $value := .Values.secret.values }}
  {{ $name | quote }}: {{ include "convoke.text" $value | b64enc | quote }}
  {{- end }}
{{- end }}
{{- with .Values.teams }}
---
# A team file can hold literal credentials.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "convoke.name" $ }}-teams
  labels: {{- include "convoke.labels" $ | nindent 4 }}
data:
  {{- range $name, $team := . }}
  {{ $name }}.yaml: {{ include "convoke.text" $team | b64enc | quote }}
  {{- end }}
{{- end }}
