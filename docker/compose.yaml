# The bookstore on two nodes, which share two cache servers and a database:
#
#   docker compose --file docker/compose.yaml up --build --wait
#
# It is a demonstration. Its password and secret are public, so its ports are on loopback only.
name: txcache

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args:
    BASE: ${TXCACHE_BASE:-docker.io/library/debian:bookworm-slim}
    PG_MAJOR: ${TXCACHE_PG_MAJOR:-15}
    MIP_MAJOR: ${TXCACHE_MIP_MAJOR:-15}

x-url: &url jdbc:postgresql://database/shop?user=postgres&password=demonstration
x-secret: &secret only-for-the-demonstration

x-database: &database
  environment:
    POSTGRES_DB: shop
    POSTGRES_PASSWORD: demonstration

x-cache: &cache
  image: localhost/txcache/server:0.1.0-SNAPSHOT
  pull_policy: never
  command: [--max-size, 128MB]
  environment:
    JDK_JAVA_OPTIONS: -Xmx256m
    TXCACHE_DATABASE: *url
    TXCACHE_SECRET: *secret
  depends_on:
    database: {condition: service_healthy}

x-store: &store
  image: localhost/txcache/bookstore:0.1.0-SNAPSHOT
  pull_policy: never
  command: [--database, *url]
  depends_on:
    cache1: {condition: service_healthy}
    cache2: {condition: service_healthy}

x-store-settings: &store-settings
  JDK_JAVA_OPTIONS: -Xmx512m
  TXCACHE_SHARED_URL: txcache://cache1:7411,cache2:7411
  TXCACHE_SHARED_SECRET: *secret
  TXCACHE_TOKENFILTER_ENABLED: "true"

services:
  database:
    <<: *database
    image: localhost/txcache/postgres:0.1.0-SNAPSHOT
    pull_policy: never
    build: {<<: *build, target: postgres}
    ports: ["127.0.0.1:${TXCACHE_DATABASE_PORT:-5544}:5432"]
    volumes: [data:/var/lib/postgresql]

  cache1:
    <<: *cache
    build: {<<: *build, target: server}

  cache2: *cache

  # A browser sends a host's cookies to all its ports, so each node's session has a name of its own.
  store1:
    <<: *store
    build: {<<: *build, target: bookstore}
    environment: {<<: *store-settings, SERVER_SERVLET_SESSION_COOKIE_NAME: store1}
    ports: ["127.0.0.1:${TXCACHE_STORE1_PORT:-8081}:8080"]

  store2:
    <<: *store
    environment: {<<: *store-settings, SERVER_SERVLET_SESSION_COOKIE_NAME: store2}
    ports: ["127.0.0.1:${TXCACHE_STORE2_PORT:-8082}:8080"]

  # The database with sibling transactions. It is built and started only when it is named.
  siblings:
    <<: *database
    profiles: [siblings]
    image: localhost/txcache/postgres-mip:0.1.0-SNAPSHOT
    pull_policy: never
    build: {<<: *build, target: postgres-mip}
    ports: ["127.0.0.1:${TXCACHE_SIBLINGS_PORT:-5545}:5432"]
    volumes: [siblings:/var/lib/postgresql]

volumes:
  data:
  siblings:
