# A whole cluster on one host. docs/mesh.md says how to start it, and which part of it has been run.
name: hydranet

x-hydra: &hydra
  image: hydranet/hydra:local
  build: { context: ., dockerfile: deploy/hydra/Dockerfile }
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *hydra
  depends_on:
    coordinator: { condition: service_healthy }
  healthcheck:
    test: [CMD, hydra-container, node-health]
    interval: 10s
    start_period: 10m

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.31.0
  networks: [engine]
  volumes: ["./deploy/temporal:/hydra:ro"]
  restart: on-failure:5

x-password: &password ${POSTGRES_PASSWORD:?set it in .env, for example to the output of openssl rand -hex 24}

services:
  postgres:
    image: pgvector/pgvector:0.8.1-pg17
    restart: unless-stopped
    networks: [engine]
    environment: { POSTGRES_USER: hydra, POSTGRES_DB: hydra, POSTGRES_PASSWORD: *password }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hydra]
      interval: 5s
      retries: 20

  temporal-schema:
    <<: *temporal-tools
    command: [sh, /hydra/prepare.sh, schema]
    environment: { SQL_HOST: postgres, SQL_PORT: "5432", SQL_USER: hydra, SQL_PASSWORD: *password }
    depends_on:
      postgres: { condition: service_healthy }

  # It checks no credentials, so it publishes no port. Nodes reach it through the coordinator's.
  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    networks: [engine]
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: hydra
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /hydra/dynamic.yaml
    volumes: ["./deploy/temporal:/hydra:ro"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 30

  temporal-namespace:
    <<: *temporal-tools
    command: [sh, /hydra/prepare.sh, namespace]
    environment: { TEMPORAL_ADDRESS: "temporal:7233", TEMPORAL_NAMESPACE: hydra }
    depends_on:
      temporal: { condition: service_healthy }

  # It has no login of its own, so it publishes no port either.
  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    networks: [engine]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: hydra
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    depends_on:
      temporal: { condition: service_healthy }
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s

  temporal-ui-login:
    <<: *hydra
    command: [hydra, password-proxy, "0.0.0.0:8233", "http://temporal-ui:8080"]
    networks: [engine, ui]
    environment:
      HYDRA_UI_PASSWORD: ${HYDRA_UI_PASSWORD:?set it in .env, for example to the output of openssl rand -hex 24}
    ports: ["127.0.0.1:8233:8233"]
    depends_on:
      temporal-ui: { condition: service_healthy }
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8233"]
      interval: 10s

  coordinator:
    <<: *hydra
    command: [hydra-container, coordinator]
    user: ${HYDRA_USER:-1000:1000}
    networks: [engine, nodes]
    environment:
      HYDRA_TEMPORAL_ADDRESS: temporal:7233
      HYDRA_TEMPORAL_NAMESPACE: hydra
      HYDRA_DATABASE_URL: postgres://hydra:${POSTGRES_PASSWORD}@postgres:5432/hydra
      GITHUB_TOKEN:
    ports: ["127.0.0.1:7080:7080", "127.0.0.1:7443:7443"]
    volumes:
      - coordinator:/var/lib/hydra
      - invitation:/var/lib/invitation
      - ${HYDRA_REPOSITORIES:?set it in .env, to the folder that holds your repositories}:/repos
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, hydra-container, coordinator-health]
      interval: 5s
      retries: 20

  inference:
    <<: *worker
    command: [hydra-container, node, --host, "coordinator:7443", --role, inference]
    hostname: compose
    networks: [nodes]
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      OLLAMA_HOST: ${OLLAMA_HOST:-http://host.docker.internal:11434}
      HYDRA_MODEL:
      OPENAI_BASE_URL:
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      AZURE_OPENAI_ENDPOINT:
      AZURE_OPENAI_API_KEY:
      OLLAMA_API_KEY:
    volumes: ["inference:/var/lib/hydra", "invitation:/var/lib/invitation:ro"]

  # Its sandboxes are containers of the host's engine. So it needs that engine's socket, a home that has the same path
  # on the host, and the host's network, on which its inspection proves that they have none.
  sandbox:
    <<: *worker
    command: [hydra-container, node, --host, "127.0.0.1:7443", --role, sandbox, --sandbox, docker]
    user: "0:0"
    network_mode: host
    environment: { HYDRA_HOME: /var/lib/hydra-sandbox }
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /var/lib/hydra-sandbox:/var/lib/hydra-sandbox
      - invitation:/var/lib/invitation:ro

networks:
  # Without an address on this bridge, the host cannot go round the password by a container's own address.
  engine:
    internal: true
    driver_opts: { com.docker.network.bridge.inhibit_ipv4: "true" }
  nodes:
  ui:

volumes:
  postgres:
  coordinator:
  inference:
  invitation:
