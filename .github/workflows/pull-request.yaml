name: pull-request
on:
  pull_request:
  push: {branches: [main]}
permissions: {contents: read}
concurrency: {group: "${{ github.workflow }}-${{ github.ref }}", cancel-in-progress: true}

jobs:
  unit:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: make test ARGS="-e lint,unit"

  catalogue:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.29", "1.34", "1.37"]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - name: Run the suite on kind's official node image
        run: >-
          make run ARGS="--cluster kind --kubernetes-version ${{ matrix.kubernetes }}
          --shard ${{ matrix.shard }}/2 --report-dir reports"
      - if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with: {name: "reports-${{ matrix.kubernetes }}-${{ matrix.shard }}", path: reports}
