# docker compose up                          one service on SQLite, at 127.0.0.1:8000
# docker compose --profile replicas up proxy two replicas on pgvector, at 127.0.0.1:8080
services:
  lrface:
    build: .
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    environment:
      LRFACE_API_KEY: ${LRFACE_API_KEY:-}
    restart: unless-stopped
    stop_grace_period: 30s

  replica-1: &replica
    profiles: [replicas]
    build: .
    environment:
      LRFACE_API_KEY: ${LRFACE_API_KEY:-}
      LRFACE_DATABASE_URL: postgresql://lrface@postgres/lrface
      LRFACE_SEARCH: pgvector
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    networks:
      default: {aliases: [replicas]} # the name in deploy/nginx.conf
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 30s

  replica-2: *replica

  postgres:
    profiles: [replicas]
    image: pgvector/pgvector:pg17-trixie
    command: ["-c", "shared_buffers=1GB"] # holds what a search among a million people compares
    shm_size: 256mb
    environment:
      POSTGRES_USER: lrface
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # PostgreSQL refuses to start without one
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "lrface"]
      interval: 3s
    restart: unless-stopped

  proxy:
    profiles: [replicas]
    image: nginx:stable
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on: [replica-1, replica-2]
    restart: unless-stopped

volumes:
  data:
  postgres:
