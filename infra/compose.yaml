# A Prefect server on PostgreSQL, and one worker:
#   export POSTGRES_PASSWORD=... PREFECT_PASSWORD=admin:... DATAFARM_DATA=/data
#   docker compose -f infra/compose.yaml up --build
name: datafarm

x-datafarm: &datafarm
  image: datafarm
  build:
    context: ..
    dockerfile: infra/Dockerfile
  init: true
  restart: unless-stopped

services:
  database:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one of letters and digits}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s

  server:
    <<: *datafarm
    command: prefect server start --host 0.0.0.0 --port 4200
    depends_on:
      database: {condition: service_healthy}
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@database/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_PASSWORD:?choose one, as name:password}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/farmer/ui
    ports:
      - 127.0.0.1:4200:4200
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      start_period: 120s

  worker:
    <<: *datafarm
    command: prefect worker start --pool datafarm --type process --limit 1
    depends_on:
      server: {condition: service_healthy}
    environment:
      PREFECT_API_URL: http://server:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_PASSWORD}
    volumes:
      - ${DATAFARM_DATA:?name a folder for recordings and workspaces, which user 1000 can write}:/data
      - home:/home/farmer

volumes:
  database:
  home:
