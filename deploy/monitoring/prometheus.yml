global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: flashsale
    scheme: https
    authorization:
      credentials_file: metrics-token  # which holds METRICS_TOKEN
    static_configs:
      # Every worker serves the figures of all, so the shop's one address is enough.
      - targets: [shop.example.com]
