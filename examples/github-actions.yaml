# Tests your own classifier on every pull request. Save it in .github/workflows/, and set the repository
# variable PENDING_CONFORMANCE_URL to the git URL of this project, with @ and a commit.
name: pending-conformance
on: pull_request
permissions: {contents: read}

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: pip install "pending-conformance[kind] @ git+$URL"
        env: {URL: "${{ vars.PENDING_CONFORMANCE_URL }}"}
      - run: >-
          conformance run --cluster kind --tag core --report-dir reports
          --classifier my_service.pending:classify --classifier-map classifier-map.yaml
      - if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: pending-conformance, path: reports}
