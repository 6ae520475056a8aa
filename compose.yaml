# `docker compose up -d` starts the web inbox. With `--profile mail`, spamd and the milter start too.
# Ports are published on 127.0.0.1 alone: spamd and the milter have no sign-in.
name: spamfilter

x-server: &server
  build:
    context: .
    dockerfile: Containerfile
  volumes: ["data:/data"]
  tmpfs: ["/tmp"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 90s  # A server that stops may have to wait to write its last records.

services:
  web:
    <<: *server
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:8025/healthz')
      start_period: 60s

  spamd:
    <<: *server
    profiles: [mail]
    command: [spamd, --host, 0.0.0.0, --port, "7830", --allow-tell]
    ports: ["127.0.0.1:783:7830"]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - |
          import socket
          server = socket.create_connection(("127.0.0.1", 7830))
          server.sendall(b"PING SPAMC/1.5\r\n\r\n")
          assert b"PONG" in server.recv(99)
      start_period: 60s

  milter:
    <<: *server
    profiles: [mail]
    command: [milter, --host, 0.0.0.0]
    ports: ["127.0.0.1:7831:7831"]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - |
          import socket
          server = socket.create_connection(("127.0.0.1", 7831))
          server.sendall(b"\0\0\0\1H")  # HELO
          assert server.recv(5)
      start_period: 60s

volumes:
  data:
