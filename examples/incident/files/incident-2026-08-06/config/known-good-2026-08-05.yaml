proxy:
  upstreams: [app-1, app-2]
  upstream_keepalive_timeout: 60s
  read_timeout: 30s
  retry_methods: [GET, HEAD]
app:
  version: 3.7.2
  keepalive_timeout: 65s
  database_pool: 40
