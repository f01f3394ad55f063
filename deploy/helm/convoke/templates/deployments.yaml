{{- range $name, $service := .Values.services }}
{{- $runner := eq $name "worker-runner" }}
{{- $teams := and (eq $name "gateway") $.Values.teams }}
{{- $api := printf "%s-gateway:18790 %s %s" (include "convoke.name" $) (ternary (toString $.Values.ingress.host) "" $.Values.ingress.enabled) (get $.Values.env "CONVOKE_SANDBOX_DENY") }}
{{- $env := ternary (dict "CONVOKE_CONCURRENCY" $.Values.runners.concurrency "CONVOKE_SANDBOX_DENY" (trim $api)) dict $runner }}
{{- $pod := dict "root" $ "sandbox" (and $runner $.Values.runners.sandbox) "env" $env }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "convoke.name" $ }}-{{ $name }}
  labels: {{- include "convoke.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
spec:
  {{- if not (and $runner $.Values.runners.autoscaling.enabled) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{- include "convoke.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $name }}
  template:
    metadata:
      labels: {{- include "convoke.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
      annotations:
        checksum/inputs: {{ list $.Values.secret.values $teams | toJson | sha256sum | quote }}
    spec:
      {{- include "convoke.pod" $pod | nindent 6 }}
      terminationGracePeriodSeconds: 30
      {{- with pick $service "nodeSelector" "tolerations" "runtimeClassName" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "convoke.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $name }}
      containers:
        - name: {{ $name }}
          args:
            - service
            - {{ $name }}
            {{- if $teams }}
            {{- range $team, $_ := $teams }}
            - --team=/etc/convoke/teams/{{ $team }}.yaml
            {{- end }}
            {{- end }}
          {{- include "convoke.container" $pod | nindent 10 }}
          ports:
            - { name: http, containerPort: 18790 }
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            # The gateway goes on storing requests while another service is down.
            httpGet: { path: '/readyz?exclude=services', port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          {{- if eq $name "gateway" }}
          lifecycle:
            # Requests still arrive for a moment after a pod is told to stop.
            preStop: { sleep: { seconds: 5 } }
          {{- end }}
          resources: {{- toYaml $service.resources | nindent 12 }}
          volumeMounts:
            {{- if $.Values.filesSecret }}
            - { name: files, mountPath: /etc/convoke/files, readOnly: true }
            {{- end }}
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- if $teams }}
            - { name: teams, mountPath: /etc/convoke/teams, readOnly: true }
            {{- end }}
      volumes:
        {{- with $.Values.filesSecret }}
        - { name: files, secret: { secretName: {{ . | quote }} } }
        {{- end }}
        - name: data
          emptyDir: { {{- if $runner }} sizeLimit: {{ $.Values.runners.diskSize | quote }} {{ end -}} }
        - { name: tmp, emptyDir: {} }
        {{- if $teams }}
        - { name: teams, secret: { secretName: {{ include "convoke.name" $ }}-teams } }
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "convoke.name" $ }}-{{ $name }}
  labels: {{- include "convoke.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "convoke.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $name }}
{{- end }}
