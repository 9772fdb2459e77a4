# `start` adds the addresses, the folder and the password.
scope: flashsale

bootstrap:
  # Read once, when the pair is first made. Later, change it with `patronictl edit-config`.
  dcs:
    # A commit returns once the standby has it, and only that standby can be promoted. The primary
    # goes on alone only after it has told ZooKeeper, so one that is cut off commits nothing.
    synchronous_mode: true
    ttl: 20  # Patroni's least; ZooKeeper's maxSessionTimeout shortens it
    loop_wait: 1
    retry_timeout: 3
    postgresql:
      use_pg_rewind: true  # a former primary comes back as the standby
      parameters:
        max_connections: 300
        max_wal_size: 4GB
        wal_keep_size: 1GB
        # Commits wait this long for a standby that has vanished.
        wal_sender_timeout: 4s
        wal_receiver_timeout: 4s
  initdb:
    - encoding: UTF8
    - data-checksums
  post_bootstrap: psql --command "CREATE DATABASE flashsale"

postgresql:
  authentication:
    superuser: {username: flashsale}
    replication: {username: replicator}
  parameters:
    password_encryption: scram-sha-256
    unix_socket_directories: ""
  pg_hba:
    - host all all all scram-sha-256
    - host replication replicator all scram-sha-256
  basebackup:
    checkpoint: fast
