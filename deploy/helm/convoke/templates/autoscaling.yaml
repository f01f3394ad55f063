{{- with .Values.runners.autoscaling }}
{{- if .enabled }}
{{- if not $.Values.monitoring.podMonitor }}
{{- fail "runners.autoscaling reads the metrics that monitoring.podMonitor collects. Set that too." }}
{{- end }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "runners.autoscaling.minReplicas is above maxReplicas." }}
{{- end }}
{{- $job := printf "%s/%s" $.Release.Namespace (include "convoke.name" $) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "convoke.name" $ }}-runners
  labels: {{- include "convoke.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "convoke.name" $ }}-worker-runner
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A runner that stops cuts off its long commands, so they go slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "Set runners.autoscaling.prometheusUrl." .prometheusUrl | quote }}
        # The queue alone is empty whenever there are enough runners, and would scale them away.
        query: >-
          max(convoke_queue_depth{job="{{ $job }}",queue="worker-runner",kind="turns"})
          + (sum(convoke_turns_running{job="{{ $job }}",component="worker-runner"}) or vector(0))
        threshold: {{ divf (mul $.Values.runners.concurrency .targetPercent) 100 | quote }}
        # No data must not read as no work.
        ignoreNullValues: 'false'
{{- end }}
{{- end }}
