package core

import (
	"maps"
	"slices"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// maxCentralizedBytes bounds the text of all centralized attributes, with their hosts, since they are stored as one record.
const maxCentralizedBytes = 8 << 20

// ChangeAttributes is mapAttributesToNodes. It is applied whole or not at all, and answered once it is durable.
type ChangeAttributes struct{ yarn.AttributeChange }

// An attributeTable holds the centralized attributes by host. A change makes a new table, so a reader may keep one. A
// node's distributed attributes are in the node, and are not stored. Hadoop: NodeAttributesManagerImpl.
type attributeTable map[string]yarn.NodeAttributes

func newAttributeTable(hosts []yarn.HostAttributes) attributeTable {
	t := make(attributeTable, len(hosts))
	for _, h := range hosts {
		t[h.Host] = h.Attributes
	}
	return t
}

// sorted lists the hosts in order of name.
func (t attributeTable) sorted() (hosts []yarn.HostAttributes) {
	for _, host := range slices.Sorted(maps.Keys(t)) {
		hosts = append(hosts, yarn.HostAttributes{Host: host, Attributes: t[host]})
	}
	return hosts
}

func (t attributeTable) apply(op yarn.AttributeOp, h yarn.HostAttributes) {
	switch op {
	case yarn.AttributesReplace:
		t[h.Host] = h.Attributes
	case yarn.AttributesAdd:
		t[h.Host] = t[h.Host].With(h.Attributes)
	case yarn.AttributesRemove:
		t[h.Host] = t[h.Host].Without(h.Attributes)
	}
	if len(t[h.Host]) == 0 {
		delete(t, h.Host)
	}
}

func (t attributeTable) textSize() (bytes int) {
	for host, attributes := range t {
		bytes += len(host)
		for _, a := range attributes {
			bytes += len(a.Key.Name) + len(a.Value)
		}
	}
	return bytes
}

// after returns the table as it is after a change, or the reason to refuse that.
func (t attributeTable) after(change yarn.AttributeChange) (attributeTable, error) {
	changed := maps.Clone(t)
	for _, h := range change.Hosts {
		if err := changed.checkHost(change.Op, h); err != nil {
			return nil, err
		}
		changed.apply(change.Op, h)
		if len(changed[h.Host]) > yarn.MaxAttributes {
			return nil, yarn.ErrRefused.Errorf("%s would have more than %d attributes; remove some first", h.Host, yarn.MaxAttributes)
		}
	}
	if size := changed.textSize(); size > maxCentralizedBytes && size > t.textSize() {
		return nil, yarn.ErrRefused.Errorf(
			"the hosts' attributes would take more than %d MiB; remove some, or let the nodes report their own", maxCentralizedBytes>>20)
	}
	return changed, nil
}

func (t attributeTable) checkHost(op yarn.AttributeOp, h yarn.HostAttributes) error {
	if _, err := yarn.NewNodeAttributes(yarn.PrefixCentralized, h.Attributes); err != nil {
		return yarn.ErrRefused.Errorf("on %s, %v", h.Host, err)
	}
	if op != yarn.AttributesRemove {
		return nil
	}
	if missing := h.Attributes.Without(t[h.Host]); len(missing) > 0 {
		return yarn.ErrRefused.Errorf(
			"%s has no attribute %v to remove; `yarn nodeattributes -nodestoattributes` lists those that it has", h.Host, missing[0].Key)
	}
	return nil
}

// ReplayAttributeChanges returns the centralized attributes that these changes, in order, give to a cluster without any.
func ReplayAttributeChanges(changes []yarn.AttributeChange) ([]yarn.HostAttributes, error) {
	t := attributeTable{}
	for _, change := range changes {
		for _, h := range change.Hosts {
			t.apply(change.Op, h)
		}
	}
	hosts := t.sorted()
	if _, err := (attributeTable{}).after(yarn.AttributeChange{Op: yarn.AttributesReplace, Hosts: hosts}); err != nil {
		return nil, err
	}
	return hosts, nil
}

func (in ChangeAttributes) serve(c *Core, from sender[Done]) {
	if err := c.checkHostsKnown(in.AttributeChange); err != nil {
		from.fail(err)
		return
	}
	changed, err := c.attributes.after(in.AttributeChange)
	if err != nil {
		from.fail(err)
		return
	}
	c.attributes = changed
	for _, serial := range slices.Sorted(maps.Keys(c.nodes.bySerial)) {
		c.nodes.bySerial[serial].refreshAttributes()
	}
	c.write(Write{Attributes: new(changed.sorted())})
	from.replyOnceWritten(Done{})
}

func (c *Core) checkHostsKnown(change yarn.AttributeChange) error {
	if !change.OnlyKnown {
		return nil
	}
	known := c.nodes.knownIDs()
	var unknown []string
	for _, h := range change.Hosts {
		if !known[yarn.NodeID{Host: h.Host}] {
			unknown = append(unknown, h.Host)
		}
	}
	if unknown == nil {
		return nil
	}
	return yarn.ErrRefused.Errorf(
		"no node has registered from these hosts: %.2000s; `yarn node -list -all` lists the known ones", strings.Join(unknown, ", "))
}

// setOwnAttributes takes the attributes that a NodeManager reports for itself, if it reports any. The caller has checked them.
func (n *node) setOwnAttributes(attributes *yarn.NodeAttributes) {
	if attributes != nil {
		n.ownAttributes = *attributes
		n.refreshAttributes()
	}
}

// refreshAttributes gives the node its host's attributes and its own. Running containers stay, whatever they asked for.
func (n *node) refreshAttributes() {
	attributes := n.core.attributes[n.id.Host].With(n.ownAttributes)
	if slices.Equal(attributes, n.attributes) {
		return
	}
	n.attributes = attributes
	if n.schedNode != nil {
		n.core.sched.SetAttributes(n.schedNode, attributes)
	}
}

// HostAttributes lists, in order, those of the given hosts that have attributes, or all such hosts if none is given.
// Where several nodes of a host report one attribute, the value is that of the node with the highest port.
func (c *Core) HostAttributes(hosts []string, lock sched.ReadLock) (listed []yarn.HostAttributes) {
	type reported struct {
		id         yarn.NodeID
		attributes yarn.NodeAttributes
	}
	var own []reported
	centralized := c.attributes
	for _, n := range c.nodes.bySerial {
		if len(n.ownAttributes) > 0 {
			own = sched.Append(lock, own, reported{n.id, n.ownAttributes})
		}
		lock.Yield()
	}
	lock.Without(func() {
		all := maps.Clone(centralized)
		slices.SortFunc(own, func(a, b reported) int { return a.id.Compare(b.id) })
		for _, n := range own {
			all[n.id.Host] = all[n.id.Host].With(n.attributes)
		}
		listed = all.only(hosts).sorted()
	})
	return listed
}

// only keeps the given hosts, or all if none is given.
func (t attributeTable) only(hosts []string) attributeTable {
	if len(hosts) == 0 {
		return t
	}
	kept := attributeTable{}
	for _, host := range hosts {
		if attributes, found := t[host]; found {
			kept[host] = attributes
		}
	}
	return kept
}
