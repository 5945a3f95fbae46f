version: "2"

run:
  build-tags: [promtool, model, secured, dist, large, writers, lake, embeddings]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - godox
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  disable:
    - govet # dev/lint runs the toolchain's own
  settings:
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - pkg: go.temporal.io
              desc: internal/ does the work; only activities/ and workflows/ adapt it to Temporal
        core:
          files: ["${base-path}/internal/document/**", "${base-path}/internal/reconcile/**", "${base-path}/internal/observe/**",
            "${base-path}/internal/apply/**", "${base-path}/internal/connect/**", "${base-path}/internal/target/**", "!$test"]
          deny:
            - pkg: trino2es/internal/logstash
              desc: Logstash lives at the edge; the encoder is handed its ids and shape
        pure:
          list-mode: strict
          files: ["${base-path}/internal/decide/**", "${base-path}/internal/report/**", "!$test"]
          allow: [cmp, fmt, maps, math, slices, strings, time, trino2es/internal/decide, trino2es/internal/job, trino2es/internal/run, trino2es/internal/sqltype]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close releases what was only read, or what has already been flushed.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'
      # Errors are sentences for the operator, and may begin with a name such as Trino.
      - linters: [staticcheck]
        text: ST1005

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
