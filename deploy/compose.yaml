# docs/deployment.md explains it.
services:
  proxy:
    image: nginx:1.28-alpine
    ports: ["443:8443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ${A2UI_TLS_DIR:?a folder with certificate.pem and key.pem}:/etc/nginx/tls:ro
    depends_on: [renderer]
    restart: unless-stopped

  renderer:
    build: ..
    environment:
      A2UI_STORE: redis://redis:6379
      A2UI_WORKERS: ${A2UI_WORKERS:-2}
      A2UI_PUBLIC_URL: ${A2UI_PUBLIC_URL:?such as https://ui.example.com}
      A2UI_SECRET_KEY: ${A2UI_SECRET_KEY:?a long random string}
      A2UI_API_KEY: ${A2UI_API_KEY:?a long random string}
    depends_on:
      redis: {condition: service_healthy}
    restart: unless-stopped

  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
    restart: unless-stopped

volumes:
  redis:
