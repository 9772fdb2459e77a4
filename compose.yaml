# One server with everything on it. docs/operations.md says what goes into .env.
name: flashsale

x-service: &service
  restart: unless-stopped
  logging:
    driver: local  # rotates, as the default does not

x-many-sockets: &many-sockets
  ulimits:
    nofile: 1000000

x-flashsale: &flashsale
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile, target: flashsale}
  init: true
  stop_grace_period: 45s  # a request may be waiting for its result
  env_file: .env
  environment:
    SITE_URL: https://${DOMAIN:?Set DOMAIN in .env}
    SECRET_KEY: ${SECRET_KEY:?Set SECRET_KEY in .env}
    DATABASE_URL: postgresql://flashsale:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/flashsale
    BROKER_URL: stomp://flashsale:${ARTEMIS_PASSWORD:?Set ARTEMIS_PASSWORD in .env}@artemis:61613
    TRUSTED_PROXIES: &subnet ${SUBNET:-172.29.86.0/24}
    DATA_DIR: /data
  depends_on:
    migrate: {condition: service_completed_successfully}
    artemis: {condition: service_healthy}

services:
  proxy:
    <<: [*service, *many-sockets]
    build: {context: ., dockerfile: deploy/Dockerfile, target: proxy}
    init: true
    command: [/opt/deploy/proxy/start, /var/lib/proxy]
    ports: ["80:80", "443:443"]
    sysctls:
      # Each websocket takes a source port towards its worker. Linux's default has only 28,232.
      net.ipv4.ip_local_port_range: 10000 65535
    environment:
      DOMAIN: ${DOMAIN:?Set DOMAIN in .env}
      WEB_NODES: web:8000
      WEB_REPLICAS: &workers ${WEB_WORKERS:-2}
      NAME_SERVER: 127.0.0.11:53  # Docker's
      ACME_DIRECTORY:
      CDN_ADDRESSES:
    volumes: ["proxy:/var/lib/proxy"]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/80"]

  web:
    <<: [*flashsale, *many-sockets]
    command: [flashsale, serve, --bind, "0.0.0.0:8000"]
    deploy:
      # A container for each worker: with an address of its own, each gets an even share of the
      # requests, and all of the proxy's source ports.
      replicas: *workers
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  sequencer:
    <<: *flashsale
    command: [flashsale, sequencer]
    deploy:
      replicas: 2  # one leads, and one stands by

  deliver:
    <<: *flashsale
    command: [flashsale, deliver]

  migrate:
    <<: *flashsale
    command: [flashsale, migrate, --no-input]
    restart: "no"
    volumes: ["data:/data"]  # older versions kept pictures there, which a migration takes in
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    <<: *service
    image: postgres:17
    command: [postgres, --max_connections=300, --shared_buffers=1GB, --max_wal_size=4GB]
    shm_size: 256mb
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: flashsale
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP: while it first sets itself up, it answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, flashsale]
      interval: 5s
      start_period: 60s

  artemis:
    <<: *service
    build: {context: ., dockerfile: deploy/Dockerfile, target: artemis}
    command: [/opt/deploy/artemis/start, /var/lib/artemis, "61613"]
    environment:
      ARTEMIS_USER: flashsale
      ARTEMIS_PASSWORD: ${ARTEMIS_PASSWORD:?Set ARTEMIS_PASSWORD in .env}
      STOMP_HOST: 0.0.0.0
      COMMANDS_MAX_BYTES:  # with no value here, each is passed on if .env has it
      MIN_DISK_FREE:
    volumes: ["artemis:/var/lib/artemis"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/61613"]
      interval: 5s
      start_period: 60s

networks:
  default:
    # Or else Docker would relay IPv6 itself, and all those shoppers would have its one address.
    enable_ipv6: ${IPV6:-true}
    ipam:
      config:
        - subnet: *subnet

volumes:
  artemis:
  data:
  postgres:
  proxy:
