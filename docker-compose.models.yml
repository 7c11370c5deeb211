# Lets the workers run model entries. bubblewrap makes namespaces and mounts, which Docker's own rules forbid.
# Add this line to .env:  COMPOSE_FILE=docker-compose.yml:docker-compose.models.yml
services:
  worker: &sandboxing
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  gpu-worker: *sandboxing
