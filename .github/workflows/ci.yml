name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        target: [test, test TESTFLAGS=-race, lint, verify, e2e, dist]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - if: matrix.target == 'e2e'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
