# docker compose --profile embedded up    one container, with the store in a volume
# docker compose --profile servers up     two nodes and a worker, on PostgreSQL and a Chroma server
name: hindsight-memory

x-node: &node
  build: .
  restart: unless-stopped
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.urlopen('http://127.0.0.1:8888/health')
    interval: 10s

x-settings: &settings
  HINDSIGHT_MEMORY_API_KEY: ${HINDSIGHT_MEMORY_API_KEY:?set it to a key, such as from openssl rand -hex 32}
  # Optional. Add your provider's key, such as OPENAI_API_KEY, in the same way.
  HINDSIGHT_MEMORY_LLM: ${HINDSIGHT_MEMORY_LLM:-}

x-on-servers: &on-servers
  profiles: [servers]
  environment:
    <<: *settings
    HINDSIGHT_MEMORY_DATABASE_URL: postgresql://hindsight@postgres/hindsight
    HINDSIGHT_MEMORY_CHROMA_URL: http://chroma:8000
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  depends_on:
    postgres:
      condition: service_healthy
    chroma:
      condition: service_started

services:
  embedded:
    <<: *node
    profiles: [embedded]
    environment: *settings
    ports: ["127.0.0.1:8888:8888"]
    volumes: ["store:/data"]

  node-1:
    <<: [*node, *on-servers]
    ports: ["127.0.0.1:8888:8888"]

  node-2:
    <<: [*node, *on-servers]
    ports: ["127.0.0.1:8889:8888"]

  worker:
    <<: [*node, *on-servers]
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:15
    profiles: [servers]
    restart: unless-stopped
    environment:
      POSTGRES_USER: hindsight
      # PostgreSQL refuses to start if this is empty.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hindsight]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]

  chroma:
    image: chromadb/chroma:1.5.9
    profiles: [servers]
    restart: unless-stopped
    volumes: ["chroma:/data"]

volumes:
  store:
  postgres:
  chroma:
