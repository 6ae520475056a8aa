name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run installs Debian's packages. Ubuntu's Chromium is a snap, which is no substitute.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
      # The checkout belongs to another user than the container's, and .ci/installed clones it.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
