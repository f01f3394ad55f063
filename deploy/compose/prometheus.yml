global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: convoke
    # A service's name resolves to each of its replicas.
    dns_sd_configs:
      - names: [gateway, manager, team-leader, worker-runner, skill-registry, approval]
        type: A
        port: 9464
