# Copy this to .github/workflows/. It refreshes the kill matrix each night, in four shards, and on a red
# build it posts the ranking and attaches a report. Set the repository variable FAULTLENS_URL to the
# address of a `faultlens` binary, and put your own set-up and tests where the comments say.
name: Faultlens

on:
  push:
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

env:
  # Ubuntu withholds the user namespaces in which mutants are confined.
  INSTALL: |
    sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    sudo curl --fail --silent --show-error --location --output /usr/local/bin/faultlens "$FAULTLENS_URL"
    sudo chmod +x /usr/local/bin/faultlens
  FAULTLENS_URL: ${{ vars.FAULTLENS_URL }}

jobs:
  shard:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      # Set up the project's toolchain here.
      - run: bash -ec "$INSTALL"
      # Last night's journal says which cells still hold.
      - uses: actions/cache/restore@v5
        with:
          path: faultlens-out
          key: faultlens-latest
          restore-keys: faultlens-
      - run: faultlens mutate --shard ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: faultlens-out
          include-hidden-files: true
          retention-days: 1

  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - run: bash -ec "$INSTALL"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: faultlens merge shards/* --out faultlens-out
      - uses: actions/cache/save@v5
        with:
          path: faultlens-out
          key: faultlens-${{ github.run_id }}-${{ github.run_attempt }}

  test:
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v6
        with:
          # FLUCCS's features come from the history.
          fetch-depth: 0
      # Set up the project's toolchain, and run its tests, here.
      - id: tests
        run: make test

      - if: failure() && steps.tests.outcome == 'failure'
        uses: actions/cache/restore@v5
        with:
          path: faultlens-out
          key: faultlens-latest
          restore-keys: faultlens-
      - id: locate
        if: failure() && steps.tests.outcome == 'failure'
        run: |
          bash -ec "$INSTALL"
          faultlens locate --summary "$GITHUB_STEP_SUMMARY" --sarif "$RUNNER_TEMP/faultlens.sarif"
          faultlens report faultlens-out --out "$RUNNER_TEMP/faultlens.html"
      - if: failure() && steps.locate.outcome == 'success'
        uses: actions/upload-artifact@v7
        with:
          name: faultlens-report
          path: ${{ runner.temp }}/faultlens.html
      - if: failure() && steps.locate.outcome == 'success'
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/faultlens.sarif
