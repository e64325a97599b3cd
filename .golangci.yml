version: "2"

run:
  timeout: 10m
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - errcheck
    - ineffassign
    - revive
    - staticcheck
    - unused
  settings:
    errcheck:
      # Text for a terminal or an HTTP client: nobody is left to tell of a failure.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
