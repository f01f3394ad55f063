apiVersion: 1
providers:
  - { name: convoke, type: file, options: { path: /etc/grafana/dashboards } }
