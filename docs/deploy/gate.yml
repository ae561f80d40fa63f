name: turfwatch
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # Before the checkout, so that the branch has no say in what is installed.
      - name: Install turfwatch
        env:
          SOURCE: ${{ vars.TURFWATCH_SOURCE }}
        run: pipx install "${SOURCE:?Set the variable TURFWATCH_SOURCE to a git URL or a wheel of turfwatch}"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # HEAD is the pull request merged into its base, and HEAD^1 is that base.
      - name: Gate
        shell: bash
        run: turfwatch gate 'HEAD^1..HEAD' --format md | tee -a "$GITHUB_STEP_SUMMARY"
