apiVersion: v1
kind: Service
metadata:
  name: {{ include "convoke.name" . }}-gateway
  labels: {{- include "convoke.labels" . | nindent 4 }}
spec:
  selector: {{- include "convoke.selector" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - { name: http, port: 18790, targetPort: http }
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "convoke.name" $ }}
  labels: {{- include "convoke.labels" $ | nindent 4 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - { hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret | quote }} }
  {{- end }}
  rules:
    - host: {{ required "Set ingress.host." .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "convoke.name" $ }}-gateway, port: { name: http } }
{{- end }}
{{- end }}
