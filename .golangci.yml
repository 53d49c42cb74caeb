version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    testifylint:
      disable:
        - require-error # a table of bad inputs should report every row
  exclusions:
    rules:
      # An error starts with the name of the field at fault, until the package's is put before it.
      - path: ^(anycapi|health|rollout|internal/capacity)/
        text: ST1005

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
