# Tests your own classifier on every pull request. Save it in .github/workflows/, and fill in this project's
# git URL and a commit.
name: pending-conformance
on: pull_request
permissions: {contents: read}

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: pip install "pending-conformance[kind] @ git+https://HOST/OWNER/pending-conformance@COMMIT"
      - run: >-
          conformance run --cluster kind --tag core --report-dir reports
          --classifier my_service.pending:classify --classifier-map classifier-map.yaml
      - if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with: {name: pending-conformance, path: reports}
