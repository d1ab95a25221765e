name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.11" }
          - { os: macos-15, python: "3.13" }
          - { os: macos-15-intel, python: "3.11" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install bubblewrap, and allow it user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap git-crypt
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          # Without it, the kernel layer's tests would skip unnoticed.
          bwrap --dev-bind / / --unshare-pid --proc /proc true
      - name: Lint, types, layers and tests
        if: runner.os == 'Linux'
        run: scripts/test
      - name: Tests
        if: runner.os == 'macOS'
        run: scripts/test -s tests
