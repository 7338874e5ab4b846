name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      # The tests open the patched server's data with a stock one, which must be of the same version.
      TXCACHE_PG_BIN: /usr/lib/postgresql/15/bin
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests take the first release from the history.
          fetch-depth: 0
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install PostgreSQL 15
        run: |
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install -y postgresql-15 postgresql-server-dev-15
      - name: Run ./txcache test --all, and the checks on other versions
        run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-reports
          path: "*/target/surefire-reports"
