# Apache Kafka in KRaft mode, and the ledger reading Slurm's two topics from it.
#
#   SLURM_CLUSTER=hpc3 HOURBOOK_POLICY=hpc3 docker compose up -d
#   docker compose exec ledger hourbook status
#
# Both ports are published on loopback, and Kafka asks for no sign-in. For a slurmctld on another machine of a
# trusted network, set KAFKA_HOST to this machine's address on it.
name: hourbook

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports:
      - "${KAFKA_HOST:-127.0.0.1}:9092:9092"
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: SLURM://:9092,CONTROLLER://:9093,INTERNAL://:9094
      KAFKA_ADVERTISED_LISTENERS: SLURM://${KAFKA_HOST:-127.0.0.1}:9092,INTERNAL://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SLURM:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The ledger may be away for 90 days and miss nothing.
      KAFKA_LOG_RETENTION_HOURS: "2160"
      # Before Slurm 25.05 every message carries its batch script, of up to 4 MB.
      KAFKA_MESSAGE_MAX_BYTES: "10485760"

  ledger:
    build: .
    restart: unless-stopped
    depends_on:
      - kafka
    ports:
      - "127.0.0.1:8470:8470"
    volumes:
      - ledger:/var/lib/hourbook
    environment:
      POLICY: ${HOURBOOK_POLICY:-default}
      CLUSTER: ${SLURM_CLUSTER:-cluster}
    entrypoint: ["/bin/sh", "-ec"]
    command:
      - |
        [ -d "$$HOURBOOK_DATA/journal" ] || hourbook init --policy "$$POLICY"
        # Its port is published only on this machine.
        exec hourbook serve --listen 0.0.0.0:8470 --plain-http --brokers kafka:9094 --topic "$$CLUSTER" --topic "$$CLUSTER-job-start"

volumes:
  kafka:
  ledger:
