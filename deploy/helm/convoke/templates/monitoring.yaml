{{- $labels := mergeOverwrite (include "convoke.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "convoke.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "convoke.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        # The dashboard, the alerts and the autoscaler tell installations apart by their job.
        - { action: replace, targetLabel: job, replacement: {{ printf "%s/%s" .Release.Namespace (include "convoke.name" .) | quote }} }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "convoke.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
{{- $hours := int .Values.backup.alertAfterHours }}
spec: {{- .Files.Get "files/alerts.yml" | replace "> 26 * 3600" (printf "> %d * 3600" $hours) | replace "for: 26h" (printf "for: %dh" $hours) | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "convoke.name" . }}-dashboard
  labels: {{- include "convoke.labels" . | nindent 4 }}
    grafana_dashboard: '1'
data:
  convoke.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
