# Put the four required values in a file called .env; docs/how-to/run-a-site.md says how.
x-flawboard: &flawboard
  image: flawboard # The web service builds it for all.
  pull_policy: never
  restart: unless-stopped
  init: true
  volumes: [data:/data]
  env_file: [{path: .env, required: false}]
  environment:
    FLAWBOARD_PUBLIC_URL: ${FLAWBOARD_PUBLIC_URL:?the address that people will use}
    FLAWBOARD_SECRET_KEY: ${FLAWBOARD_SECRET_KEY:?a long random string}
    FLAWBOARD_DATABASE_URL: postgres://flawboard:${POSTGRES_PASSWORD:?a random string of letters and digits}@postgres:5432/flawboard
    FLAWBOARD_BROKER_URL: redis://:${REDIS_PASSWORD:?a random string of letters and digits}@redis:6379/0
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, flawboard, doctor, --only, database, --only, broker]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  web:
    <<: *flawboard
    build: .
    command: [flawboard, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${FLAWBOARD_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz?web')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *flawboard
    command: [flawboard, worker]

  scheduler:
    <<: *flawboard
    command: [flawboard, scheduler]

  gpu-worker:
    <<: *flawboard
    profiles: [gpu]
    build: {context: ., args: {EXTRAS: "postgres,s3,baselines", PACKAGES: "g++"}}
    image: flawboard-gpu
    command: [flawboard, worker, --gpu]
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: flawboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a random string of letters and digits}
    command: [postgres, -c, max_connections=300]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, flawboard]
      interval: 5s

  # It only wakes workers and counts requests, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?a random string of letters and digits}
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep PONG"]
      interval: 5s

volumes:
  data:
  postgres:
