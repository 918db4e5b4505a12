version: "2"

run:
  build-tags: [e2e]
  tests: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, forbidigo, lll, misspell, revive, unconvert, unparam]

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Only the pure packages are barred from the clock and from global randomness.
      - linters: [forbidigo]
        path-except: ^internal/(rm/(core|session|replybuf)|sched|auth/acl|fsm|histogram)/
      - linters: [forbidigo]
        path: _test\.go$

  settings:
    exhaustive:
      default-signifies-exhaustive: true

    lll:
      line-length: 140
      tab-width: 1

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a pure package takes the time as an argument
        - pattern: ^rand\.(Int\w*|Uint\w*|Float\w*|N|NormFloat64|ExpFloat64|Perm|Shuffle|Seed|Read|Reader|Text|Prime)$
          msg: a pure package draws from a seeded generator that it is given

    revive:
      rules:
        - name: context-as-argument
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration

    # The layers of docs/architecture.md. A rule that denies all of the module lists what its packages may import.
    # Tests may reach up, to drive a package through its real users.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["!$test", "**/internal/{yarn,conf,bom,paths,keyvalue,bigendian,keystore,tlsconfig,subprocess,service,parallel,fsm,histogram,ttlcache,membudget,record,pb,rm/event}/**"]
          allow:
            - heddle/internal/yarn$
            - heddle/internal/conf$
            - heddle/internal/bom$
            - heddle/internal/bigendian$
            - heddle/internal/keystore$
            - heddle/internal/pb/
          deny:
            - {pkg: heddle/, desc: a foundation imports only other foundations}
        pure:
          list-mode: lax
          files: ["!$test", "**/internal/{rm/core,rm/session,rm/replybuf,sched,auth/acl}/**"]
          allow:
            - heddle/internal/yarn$
            - heddle/internal/conf$
            - heddle/internal/bom$
            - heddle/internal/fsm$
            - heddle/internal/histogram$
            - heddle/internal/auth/acl$
            - heddle/internal/sched
            - heddle/internal/rm/core$
            - heddle/internal/rm/replybuf$
          deny:
            - {pkg: heddle/, desc: a pure package imports only pure ones}
            - {pkg: google.golang.org/protobuf, desc: protobuf stops at the edge}
        sched:
          files: ["!$test", "**/internal/{sched,auth/acl}/**"]
          deny:
            - {pkg: heddle/internal/rm, desc: imports point down}
        core:
          files: ["!$test", "**/internal/rm/core/**"]
          deny:
            - {pkg: heddle/internal/sched/capacity, desc: the core knows a policy only as sched.Policy}
            - {pkg: heddle/internal/sched/fair, desc: the core knows a policy only as sched.Policy}
            - {pkg: heddle/internal/sched/fifo, desc: the core knows a policy only as sched.Policy}
        rpc:
          list-mode: lax
          files: ["!$test", "**/internal/{rpc,sasl}/**"]
          allow:
            - heddle/internal/rpc
            - heddle/internal/sasl$
            - heddle/internal/auth/kerberos$
            - heddle/internal/conf$
            - heddle/internal/histogram$
            - heddle/internal/membudget$
            - heddle/internal/pb/field$
            - heddle/internal/pb/ipcpb$
          deny:
            - {pkg: heddle/, desc: Hadoop RPC knows nothing of YARN}
        kerberos:
          files: ["$all", "!**/internal/auth/kerberos/**"]
          deny:
            - {pkg: github.com/jcmturner/gokrb5, desc: package kerberos hides the library and its traps}
        wire:
          list-mode: lax
          files: ["!$test", "**/internal/protocol/wire/**"]
          allow: [heddle/internal/yarn$, heddle/internal/pb/]
          deny:
            - {pkg: heddle/, desc: wire only converts between protobuf and plain values}
        shared:
          files: ["!$test", "**/internal/{yarnclient,protocol,auth,listen,webapp,webclient,dfs,logagg,statedir,registry,tasklist}/**"]
          deny:
            - {pkg: heddle/internal/rm, desc: a shared package does not depend on a daemon}
            - {pkg: heddle/internal/nm, desc: a shared package does not depend on a daemon}
            - {pkg: heddle/internal/sched, desc: only the ResourceManager and the commands use the scheduler}
        below-commands:
          files: ["!$test", "**/internal/{rm,nm,yarnclient,protocol,auth,listen,webapp,webclient,dfs,logagg,statedir,registry,tasklist}/**"]
          deny:
            - {pkg: heddle/client, desc: imports point down}
            - {pkg: heddle/internal/cli$, desc: imports point down}
            - {pkg: heddle/internal/local, desc: imports point down}
            - {pkg: heddle/internal/taskrun, desc: imports point down}
            - {pkg: heddle/internal/sim, desc: imports point down}
        rm:
          files: ["!$test", "**/internal/rm/**"]
          deny:
            - {pkg: heddle/internal/nm, desc: the daemons meet only through the protocols}
        nm:
          files: ["!$test", "**/internal/nm/**"]
          deny:
            - {pkg: heddle/internal/rm, desc: the daemons meet only through the protocols}
            - {pkg: heddle/internal/sched, desc: only the ResourceManager and the commands use the scheduler}
