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
  enable: [depguard, errorlint, exhaustive, forbidigo, misspell, revive, unconvert, unparam]

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Only the pure packages are barred from the clock and from global randomness.
      - linters: [forbidigo]
        path-except: ^internal/(core|sched|fifo|capacity|fair|acl|fsm)/
      - linters: [forbidigo]
        path: _test\.go$

  settings:
    exhaustive:
      default-signifies-exhaustive: true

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

    # Imports point down the layers. Each rule names a layer, and denies it to the
    # packages below. Tests may reach up, to drive a package through its real users.
    depguard:
      rules:
        below-cli:
          files: ["!$test", "**/internal/{local,taskrun,sim,rm,nm,client,protocol,store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/cli$, desc: imports point down}
        below-local:
          files: ["!$test", "**/internal/{rm,nm,client,protocol,store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/local, desc: imports point down}
            - {pkg: heddle/internal/taskrun, desc: imports point down}
            - {pkg: heddle/internal/sim, desc: imports point down}
        below-rm:
          files: ["!$test", "**/internal/{client,protocol,store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/rm, desc: imports point down}
            - {pkg: heddle/internal/nm, desc: imports point down}
        below-sdk:
          files: ["!$test", "**/internal/{rm,nm,client,protocol,store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/client, desc: imports point down}
        below-client:
          files: ["!$test", "**/internal/{protocol,store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/client, desc: imports point down}
        below-protocol:
          files: ["!$test", "**/internal/{store,statedir,dfs,logfile,zookeeper,topology,identity,port,auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/protocol, desc: imports point down}
        below-store:
          files: ["!$test", "**/internal/{auth,wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/store, desc: imports point down}
            - {pkg: heddle/internal/statedir, desc: imports point down}
            - {pkg: heddle/internal/dfs, desc: imports point down}
            - {pkg: heddle/internal/logfile, desc: imports point down}
            - {pkg: heddle/internal/zookeeper, desc: imports point down}
            - {pkg: heddle/internal/topology, desc: imports point down}
            - {pkg: heddle/internal/identity, desc: imports point down}
            - {pkg: heddle/internal/port, desc: imports point down}
        below-auth:
          files: ["!$test", "**/internal/{wire,rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/auth, desc: imports point down}
        below-wire:
          files: ["!$test", "**/internal/{rpc,pb,core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/wire, desc: imports point down}
        below-rpc:
          files: ["!$test", "**/internal/{core,fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/rpc, desc: imports point down}
            - {pkg: heddle/internal/pb, desc: imports point down}
        below-core:
          files: ["!$test", "**/internal/{fifo,capacity,fair,sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/core, desc: imports point down}
        below-fifo:
          files: ["!$test", "**/internal/{sched,acl,conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/fifo, desc: imports point down}
            - {pkg: heddle/internal/capacity, desc: imports point down}
            - {pkg: heddle/internal/fair, desc: imports point down}
        below-sched:
          files: ["!$test", "**/internal/{conf,service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/sched, desc: imports point down}
            - {pkg: heddle/internal/acl, desc: imports point down}
        below-conf:
          files: ["!$test", "**/internal/{service,event,fsm,backlog,prefetch,yarn}/**"]
          deny:
            - {pkg: heddle/internal/conf, desc: imports point down}
        below-service:
          files: ["!$test", "**/internal/yarn/**"]
          deny:
            - {pkg: heddle/internal/service, desc: imports point down}
            - {pkg: heddle/internal/event, desc: imports point down}
            - {pkg: heddle/internal/backlog, desc: imports point down}
            - {pkg: heddle/internal/fsm, desc: imports point down}
            - {pkg: heddle/internal/prefetch, desc: imports point down}
        rm:
          files: ["!$test", "**/internal/rm/**"]
          deny:
            - {pkg: heddle/internal/nm, desc: the daemons meet only through the protocols}
        nm:
          files: ["!$test", "**/internal/nm/**"]
          deny:
            - {pkg: heddle/internal/rm, desc: the daemons meet only through the protocols}
