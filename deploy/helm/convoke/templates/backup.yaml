{{- with .Values.backup }}
{{- if .enabled }}
{{- $pod := dict "root" $ "sandbox" false }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "convoke.name" $ }}-backup
  labels: {{- include "convoke.labels" $ | nindent 4 }}
spec:
  schedule: {{ .schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {{- include "convoke.labels" $ | nindent 12 }}
            app.kubernetes.io/component: backup
        spec:
          {{- include "convoke.pod" $pod | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: backup
              args:
                - backup
                - {{ printf "%s/$(POD_NAME)" (required "Set backup.to to s3://BUCKET/PREFIX." .to | trimSuffix "/") | quote }}
                {{- if not .files }}
                - --no-files
                {{- end }}
              {{- include "convoke.container" $pod | nindent 14 }}
              resources: {{- toYaml .resources | nindent 16 }}
              volumeMounts:
                {{- if $.Values.filesSecret }}
                - { name: files, mountPath: /etc/convoke/files, readOnly: true }
                {{- end }}
                - { name: data, mountPath: /data }
          volumes:
            {{- with $.Values.filesSecret }}
            - { name: files, secret: { secretName: {{ . | quote }} } }
            {{- end }}
            - { name: data, emptyDir: {} }
{{- end }}
{{- end }}
