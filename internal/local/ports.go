package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/keyvalue"
	"heddle/internal/listen"
	"heddle/internal/rm"
)

const (
	nodeAddressKey = nmPrefix + "address"
	nodeWebKey     = nmPrefix + "webapp.address"
	sparkPortKey   = "spark.shuffle.service.port"

	portsHeader = "# The ports that heddle local uses at each start. Delete a line to have that port chosen anew.\n"
)

// nodePort returns the name of one of a node's ports in portsFile. The ResourceManager's ports have the names of their settings.
func nodePort(i int, key string) string { return nodeName(i) + "/" + key }

func (p *configPlan) address(name, host string) string {
	return net.JoinHostPort(host, cmp.Or(p.ports[name], "0"))
}

// clusterPorts are the settings of the ports that belong to no node.
func (p *configPlan) clusterPorts() []string {
	return append(slices.Sorted(maps.Keys(addressSettings(rm.Addresses{}))), p.historyPorts()...)
}

// choosePorts decides the daemons' ports. Those that the user has given are kept. A --dir reuses the others from one run to
// the next, since its clients know them, and the history locates each container's logs by its node's address.
func (p *configPlan) choosePorts() (err error) {
	p.ports, err = p.dir.loadPorts()
	if err != nil {
		return err
	}
	for _, key := range p.clusterPorts() {
		if err := p.choosePort(key, key, loopback); err != nil {
			return err
		}
	}
	for i, host := range p.hosts {
		for _, key := range []string{nodeAddressKey, nodeWebKey} {
			if err := p.choosePort(nodePort(i, key), key, host); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *configPlan) choosePort(name, key, host string) error {
	given, _ := p.user.Lookup(key)
	_, number, _ := listen.SplitAddress(given.Value, "")
	switch kept := p.ports[name]; {
	case number != "" && number != "0":
		p.ports[name] = number
	case p.dir.temporary:
	case kept == "":
		var found bool
		p.ports[name], found = p.freePort(host)
		if !found {
			return fmt.Errorf("found no free port on %s for %s; give one with -D", host, key)
		}
	case !pollUntil(releaseTimeout, func() bool { return isFree(kept, host) }):
		return p.portTaken(name, key, host)
	}
	return nil
}

func (p *configPlan) portTaken(name, key, host string) error {
	cost := "clients must then read the configuration again"
	if node, _, isOfNode := strings.Cut(name, "/"); isOfNode && key == nodeWebKey {
		cost = "the logs of earlier applications on that node can then be read only in " + p.dir.join(logsDir, node)
	} else if isOfNode {
		cost = "the node then has a new id"
	}
	return fmt.Errorf("%s is in use, and this cluster has had it as %s; stop the program that has it, "+
		"or delete that line from %s to get another port (%s)", p.address(name, host), name, p.dir.join(workDir, portsFile), cost)
}

// sparkPort returns the port of Spark's shuffle service, which is the same on every node. Nothing that outlives a run
// refers to it, so if the recorded one is taken, another is chosen.
func (p *configPlan) sparkPort() (number string, found bool) {
	if kept := p.ports[sparkPortKey]; kept != "" && isFree(kept, p.hosts...) {
		return kept, true
	}
	number, found = p.freePort(p.hosts...)
	if found {
		p.ports[sparkPortKey] = number
	}
	return number, found
}

// freePort finds a port that is free on all of the hosts. There is none if two hosts are the same. It looks below the
// range of ephemeral ports, so that no outgoing connection takes the port while the cluster is not listening.
func (p *configPlan) freePort(hosts ...string) (number string, found bool) {
	const first, count, tries = 20000, 12000, 20
	chosen := slices.Collect(maps.Values(p.ports))
	for range tries {
		number = strconv.Itoa(first + rand.IntN(count))
		if !slices.Contains(chosen, number) && isFree(number, hosts...) {
			return number, true
		}
	}
	return "", false
}

func isFree(number string, hosts ...string) bool {
	for _, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, number))
		if err != nil {
			return false
		}
		defer listener.Close()
	}
	return true
}

func (d *directory) loadPorts() (map[string]string, error) {
	path := d.join(workDir, portsFile)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ports := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		name, value, _ := strings.Cut(line, "=")
		number, err := strconv.ParseUint(strings.TrimSpace(value), 10, 16)
		if err != nil || number == 0 {
			return nil, fmt.Errorf("%s:%d: %.100q is not NAME=PORT; correct the line, or delete it", path, i+1, line)
		}
		ports[strings.TrimSpace(name)] = fmt.Sprint(number)
	}
	return ports, nil
}

// savePorts is called once the ports have proved usable. It keeps those of nodes that this run does not have.
func (p *configPlan) savePorts() error {
	if p.dir.temporary {
		return nil
	}
	path := p.dir.join(workDir, portsFile)
	text := portsHeader + strings.Join(keyvalue.Pairs(p.ports), "\n") + "\n"
	if old, _ := os.ReadFile(path); string(old) == text {
		return nil
	}
	if err := os.WriteFile(path+".new", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
