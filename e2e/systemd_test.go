//go:build e2e

package e2e

import (
	"testing"

	"heddle/internal/nm/executor"
)

var (
	asOwnersInMachine = map[string]string{
		"yarn.nodemanager.container-executor.class":                            executor.LinuxClass,
		"yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users": "false",
	}
	withGPUPlugin = map[string]string{"yarn.nodemanager.resource-plugins": "yarn.io/gpu"}
)

// emptyCapabilitySets matches the whole of /proc/PID/status.
const emptyCapabilitySets = `^CapInh:\s0+\nCapPrm:\s0+\nCapEff:\s0+\nCapBnd:.*\nCapAmb:\s0+$`

// One boot serves all cases. Each group starts the node afresh, so it can be run alone.
func TestTheUnitsUnderSystemd(t *testing.T) {
	inLongSet(t)
	m := bootMachine(t)
	t.Log(m.run(t, "uname -r; systemctl --version | head -1; test -e /sys/fs/cgroup/cgroup.controllers"))
	t.Run("Unit", m.testUnit)
	t.Run("DefaultExecutorWithCapabilities", m.testDefaultExecutorWithCapabilities)
	t.Run("Owners", m.testOwners)
	t.Run("Recovery", m.testRecovery)
	t.Run("Image", m.testImage)
	t.Run("Hierarchy", m.testHierarchy)
}

// The node does not measure containers here, so all that is enforced or known comes from the kernel.
func (m machine) testUnit(t *testing.T) {
	m.installNode(t, allSettings(withGPUPlugin, map[string]string{
		"yarn.nodemanager.container-monitor.interval-ms":                          "3600000",
		"yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage": "true",
		"yarn.nodemanager.resource.cpu-vcores":                                    "3",
		"heddle.nodemanager.container-max-processes":                              "50",
	}))
	log := m.startNode(t)
	t.Run("HasNoCapability", func(t *testing.T) {
		wantMatch(t, m.run(t, `cat /proc/$(property MainPID)/status`), emptyCapabilitySets)
		wantMatch(t, log, `limited by cgroups`, `can open each other's GPUs.*heddle-nodemanager-gpus.conf`)
	})
	t.Run("Limits", func(t *testing.T) {
		wantMatch(t, m.run(t, `task ann --vcores 2 -- limits`), `^0::/system.slice/heddle-nodemanager.service/heddle-\w+/container_\w+$`,
			`^memory.max:134217728$`, `^memory.swap.max:0$`, `^cpu.weight:200$`, `^cpu.max:66666 100000$`, `^pids.max:50$`)
	})
	t.Run("OutOfMemory", func(t *testing.T) {
		wantMatch(t, m.run(t, `
			task ann -- dd if=/dev/zero of=/dev/null bs=200M count=1 && exit 1
			await_log status=-104
			busybox dmesg | grep 'Memory cgroup out of memory'
			echo restarts $(property NRestarts)`), `Killed process \d+ \(dd\)`, `^restarts 0$`)
	})
	t.Run("ProcessLimit", func(t *testing.T) {
		wantMatch(t, m.run(t, `
			task ann -- sh -c 'for i in $(seq 60); do sleep 600 >/dev/null 2>&1 & done' && exit 1
			await_log 'was refused'
			node_log`), `Cannot fork`, `was refused .* max_processes=50`)
	})
	t.Run("PeakOfTwoProcesses", func(t *testing.T) {
		m.run(t, `
			task ann -- sh -c 'dd if=/dev/zero bs=50M count=1 | dd of=/dev/null bs=50M iflag=fullblock'
			await_log 'status=0 peak_mb=1[01][0-9]$'`)
	})
	t.Run("KillLeavesNoCgroup", func(t *testing.T) {
		m.run(t, `
			id=$(task ann --detach -- sh -c 'echo $$ >/shared/pid; exec sleep 600')
			await 'test -s /shared/pid'
			cgroup=$(</proc/$(</shared/pid)/cgroup)
			first=$(property InvocationID)
			kill -9 $(property MainPID)
			await 'test "$(property InvocationID)" != '$first
			await_node
			node_log | grep 'limited by cgroups'
			test ! -e "/sys/fs/cgroup${cgroup#0::}"
			heddle application -kill $id`)
	})
}

func (m machine) testDefaultExecutorWithCapabilities(t *testing.T) {
	m.installNode(t, allSettings(withGPUPlugin, map[string]string{
		"yarn.nodemanager.health-checker.script.path":        "/shared/health",
		"yarn.nodemanager.health-checker.run-before-startup": "true",
	}), "owners", "gpus")
	m.run(t, `printf '#!/bin/sh\ncat /proc/self/status >/shared/status\n' >/shared/health; chmod +x /shared/health`)
	m.startNode(t)
	t.Run("NoneIsInherited", func(t *testing.T) {
		wantMatch(t, m.run(t, `cat /proc/$(property MainPID)/status`), `^CapPrm:\s0000008000001000$`) // only those for devices
		wantMatch(t, m.run(t, `task ann -- cat /proc/self/status`), emptyCapabilitySets, `^Uid:\s900\s`)
		wantMatch(t, m.run(t, `cat /shared/status`), emptyCapabilitySets)
	})
	t.Run("NoGPU", func(t *testing.T) {
		wantMatch(t, m.run(t, `task ann -- devices`), `^CUDA \[\] 0 denied 1 denied 2 denied ctl allowed$`)
	})
}

func (m machine) testOwners(t *testing.T) {
	m.installNode(t, allSettings(asOwnersInMachine, withGPUPlugin), "owners", "gpus")
	m.startNode(t)
	anns := m.run(t, `
		task ann --detach --gpus 1 -- sh -c '{ id -un; devices; } >/shared/seen; echo $$ $PWD >/shared/ann; exec sleep 600' >/shared/id
		await 'test -s /shared/ann'
		cat /shared/seen`)
	bobs := m.run(t, `
		read -r pid dir </shared/ann
		task bob --gpus 1 --env PID=$pid --env DIR=$dir --env NODE=$(property MainPID) -- bash -c '
			id -un; devices; cat /proc/self/status
			own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
			try() { eval "$2" 2>/dev/null && echo "$1: allowed" || echo "$1: refused"; }
			try own-files "test -r \$HADOOP_TOKEN_FILE_LOCATION && ls . $own >/dev/null"
			try files "ls $DIR"
			try environment "cat /proc/$PID/environ"
			try signal "kill -0 $PID"
			try node "kill -0 $NODE"
			try state "ls /var/lib/heddle-nodemanager"
			try leave "echo 0 >$own/../../heddle-daemon/cgroup.procs"
			try raise "echo max >$own/pids.max"'`)
	t.Run("RunAsTheirUsers", func(t *testing.T) {
		wantMatch(t, anns, `^ann$`)
		wantMatch(t, bobs, emptyCapabilitySets, `^bob$`, `^Uid:\s1002\s1002\s1002\s1002$`)
	})
	t.Run("AreKeptApart", func(t *testing.T) {
		wantMatch(t, bobs, `^own-files: allowed`, `^files: refused`, `^environment: refused`, `^signal: refused`, `^node: refused`,
			`^state: refused`)
	})
	t.Run("StayInTheirCgroups", func(t *testing.T) { wantMatch(t, bobs, `^leave: refused`, `^raise: refused`) })
	t.Run("OpenOnlyTheirGPUs", func(t *testing.T) {
		wantMatch(t, anns, `^CUDA \[0\] 0 denied 1 denied 2 allowed ctl allowed$`)
		wantMatch(t, bobs, `^CUDA \[0\] 0 allowed 1 denied 2 denied ctl allowed$`)
	})
	t.Run("AreKilledAndCleared", func(t *testing.T) {
		m.run(t, `
			read -r pid dir </shared/ann
			heddle application -kill $(</shared/id)
			await "test ! -e /proc/$pid -a ! -e $dir"
			await '! ls -d /sys/fs/cgroup/system.slice/heddle-nodemanager.service/*/container_* 2>/dev/null'`)
	})
}

func (m machine) testRecovery(t *testing.T) {
	m.installNode(t, allSettings(asOwnersInMachine, withGPUPlugin), "owners", "gpus", "recovery")
	wantMatch(t, m.startNode(t), `limited by cgroups.*heddle-containers.service`)
	m.run(t, `
		mkfifo -m 666 /shared/go
		task ann --gpus 1 -- sh -c 'echo $$ >>/shared/pids; read -r _ </shared/go; devices; limits' >/shared/output 2>&1 &
		await 'test -s /shared/pids'`)
	const adopted = `await_node; node_log | grep 'state recovered.*containers=2'; kill -0 $(</shared/pids)`
	t.Run("Restart", func(t *testing.T) { m.run(t, "systemctl restart heddle-nodemanager; "+adopted) })
	t.Run("Crash", func(t *testing.T) {
		m.run(t, `first=$(property InvocationID); kill -9 $(property MainPID); await 'test "$(property InvocationID)" != '$first; `+adopted)
	})
	t.Run("AdoptedContainerKeepsItsLimitsAndEnds", func(t *testing.T) {
		wantMatch(t, m.run(t, `
			timeout 60 sh -c 'echo >/shared/go'
			await 'grep -q pids.max /shared/output'
			await '! ls -d /sys/fs/cgroup/heddle.slice/heddle-containers.service/*/container_* >/dev/null 2>&1'
			cat /shared/output; wc -l /shared/pids`),
			`0 denied 1 denied 2 allowed`, `^memory.max:134217728$`, `^pids.max:10000$`, `^1 /shared/pids$`)
	})
	t.Run("StoppingTheContainersUnitEndsAll", func(t *testing.T) {
		wantMatch(t, m.run(t, `
			id=$(task ann --detach -- sh -c 'echo $$ >/shared/pid; exec sleep 600')
			await 'test -s /shared/pid'
			systemctl stop heddle-containers
			await "test ! -e /proc/$(</shared/pid)"
			property ActiveState
			heddle application -kill $id >/dev/null`), `^inactive$`)
	})
}

// The node's own user may make cgroups, and an owner may not, so the runtimes are run differently for the two.
func (m machine) testImage(t *testing.T) {
	for _, tc := range []struct {
		name, runtime, uid string
		executor           map[string]string
	}{
		{"CrunAsOwner", "crun", "1001", asOwnersInMachine},
		{"RuncAsOwner", "runc", "1001", asOwnersInMachine},
		{"RuncAsTheNodesUser", "runc", "900", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			images := map[string]string{"yarn.nodemanager.runtime.linux.allowed-runtimes": "default,docker"}
			m.installNode(t, allSettings(tc.executor, withGPUPlugin, images), "owners", "gpus")
			m.run(t, `printf '[runc]\nrunc.binary=%s\n' $(command -v `+tc.runtime+`) >/etc/hadoop/conf/container-executor.cfg`)
			m.startNode(t)
			output := m.run(t, `
				task ann --gpus 1 --image /busybox.tar -- sh -c '
					cat /proc/self/cgroup /proc/self/uid_map /proc/self/status
					echo CUDA $CUDA_VISIBLE_DEVICES /dev/nvidia*
					cat /dev/nvidia2 /deploy
					dd if=/dev/zero of=/dev/null bs=200M count=1' && exit 1
				await_log status=-104`)
			wantMatch(t, output, `^0::/system.slice/heddle-nodemanager.service/heddle-\w+/container_\w+$`, `^ +\d+ +`+tc.uid+` +1$`,
				emptyCapabilitySets, `^CUDA 0 /dev/nvidia2 /dev/nvidiactl$`, `nvidia2': No such device or address`, `deploy': No such file`)
		})
	}
}

// These nodes are given a hierarchy, as Hadoop's are, and not their own cgroup.
func (m machine) testHierarchy(t *testing.T) {
	const withoutOwnCgroup = `
		printf '[Service]\nExecStart=\nExecStart=/usr/local/bin/heddle nodemanager\nUser=%s\n' $user \
			>/etc/systemd/system/heddle-nodemanager.service.d/test.conf`
	t.Run("ThatContainersCannotMoveTo", func(t *testing.T) {
		m.installNode(t, nil)
		m.run(t, "mkdir /sys/fs/cgroup/hadoop-yarn; chown -R yarn /sys/fs/cgroup/hadoop-yarn; user=yarn"+withoutOwnCgroup)
		wantMatch(t, m.startNode(t), `cannot use cgroups.* must be able to write /sys/fs/cgroup/cgroup.procs`)
		wantMatch(t, m.run(t, `task ann -- limits`), `^0::/system.slice/heddle-nodemanager.service$`)
	})
	t.Run("WithoutTheCPUController", func(t *testing.T) {
		m.installNode(t, allSettings(asOwnersInMachine, map[string]string{
			"yarn.nodemanager.linux-container-executor.cgroups.hierarchy": "/site/yarn",
		}))
		m.run(t, "mkdir /sys/fs/cgroup/site; echo +memory +pids >/sys/fs/cgroup/site/cgroup.subtree_control; user=root"+withoutOwnCgroup)
		wantMatch(t, m.startNode(t), `limited by cgroups`, `CPU is not limited.*/sys/fs/cgroup/site/cgroup.subtree_control lacks cpu`)
		wantMatch(t, m.run(t, `task ann -- limits`), `^0::/site/yarn/`, `^memory.max:134217728$`, `^pids.max:10000$`)
	})
}
