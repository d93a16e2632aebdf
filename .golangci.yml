version: "2"

run:
  build-tags: [kills, kubernetes, netns, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)|sync\..*|os\..*)$
          msg: an actor reaches the world only through its context, or the simulator cannot replay it
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The ban above is for the files that hold actors.
      - linters: [forbidigo]
        path-except: ^(dagscheduler/|backend/internal/taskscheduler/|backend/(endpoint|executors|moves|outbox|allocation|idle|stores)\.go|backend/internal/standalone/(master/|worker/|client/endpoint\.go|registration/|(state|term)\.go)|backend/internal/kubernetes/(master|application|calls|executors|failures|waiting|podworker)\.go|executor/backend\.go|rpcenv/internal/link/)
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
