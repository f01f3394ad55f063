apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "convoke.name" . }}
  labels: {{- include "convoke.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
automountServiceAccountToken: false
