package yarn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The prefix of a node attribute says who has set it. Hadoop: NodeAttribute.PREFIX_CENTRALIZED and PREFIX_DISTRIBUTED.
const (
	PrefixCentralized = "rm.yarn.io" // an operator, for a host
	PrefixDistributed = "nm.yarn.io" // the node's own provider
)

// AttributeType is the one type that YARN's node attributes have.
const AttributeType = "STRING"

// MaxAttributes bounds the attributes of a node, under each prefix. Hadoop has no limit.
const MaxAttributes = 128

// An AttributeKey names a node attribute. Hadoop: NodeAttributeKey.
type AttributeKey struct{ Prefix, Name string }

// ParseAttributeKey reads PREFIX/NAME. A name alone is a centralized attribute.
func ParseAttributeKey(text string) AttributeKey {
	prefix, name, found := strings.Cut(text, "/")
	if !found {
		return AttributeKey{Prefix: PrefixCentralized, Name: text}
	}
	return AttributeKey{Prefix: prefix, Name: name}
}

func (k AttributeKey) String() string { return k.Prefix + "/" + k.Name }

// Compare orders keys by prefix, and then by name.
func (k AttributeKey) Compare(o AttributeKey) int {
	return cmp.Or(strings.Compare(k.Prefix, o.Prefix), strings.Compare(k.Name, o.Name))
}

// A NodeAttribute is a fact about a node that placement constraints can test. Hadoop: NodeAttribute.
type NodeAttribute struct {
	Key   AttributeKey
	Value string
}

// String is the form in which Hadoop's commands print it.
func (a NodeAttribute) String() string {
	return fmt.Sprintf("%v(%s)=%s", a.Key, AttributeType, a.Value)
}

// NodeAttributes are in order of key, with each key once. They are never changed in place, so they may be shared.
type NodeAttributes []NodeAttribute

// NewNodeAttributes checks a list whose keys must all have the given prefix, and sorts it.
// Hadoop: NodeLabelUtil.validateNodeAttributes.
func NewNodeAttributes(prefix string, list []NodeAttribute) (NodeAttributes, error) {
	if len(list) > MaxAttributes {
		return nil, ErrRefused.Errorf("%d attributes are given for one node; the limit is %d", len(list), MaxAttributes)
	}
	sorted := slices.SortedFunc(slices.Values(list), compareAttributes)
	for i, a := range sorted {
		switch {
		case a.Key.Prefix != prefix:
			return nil, ErrRefused.Errorf("the attribute %.300q must have the prefix %s here", a.Key, prefix)
		case !ValidLabel(a.Key.Name):
			return nil, ErrRefused.Errorf(
				"%.300q cannot be an attribute's name; use up to 255 letters, digits, - and _, starting with a letter or a digit", a.Key.Name)
		case a.Value != "" && !isName(a.Value, lettersAndDigits+"-_."):
			return nil, ErrRefused.Errorf(
				"%.300q cannot be the value of %s; use up to 255 letters, digits, -, _ and ., starting with a letter or a digit", a.Value, a.Key.Name)
		case i > 0 && sorted[i-1].Key == a.Key:
			return nil, ErrRefused.Errorf("the attribute %s is given twice for one node; give it once", a.Key.Name)
		}
	}
	return sorted, nil
}

func compareAttributes(a, b NodeAttribute) int { return a.Key.Compare(b.Key) }

// Get returns the value of an attribute, and whether there is one.
func (as NodeAttributes) Get(key AttributeKey) (value string, found bool) {
	at, found := slices.BinarySearchFunc(as, NodeAttribute{Key: key}, compareAttributes)
	if !found {
		return "", false
	}
	return as[at].Value, true
}

// With returns the attributes of both. Where both have a key, the value is that of more.
func (as NodeAttributes) With(more NodeAttributes) NodeAttributes {
	if len(as) == 0 {
		return more
	}
	if len(more) == 0 {
		return as
	}
	return slices.SortedFunc(slices.Values(append(as.Without(more), more...)), compareAttributes)
}

// Without returns the attributes whose keys the others lack.
func (as NodeAttributes) Without(others NodeAttributes) NodeAttributes {
	return slices.DeleteFunc(slices.Clone(as), func(a NodeAttribute) bool {
		_, found := others.Get(a.Key)
		return found
	})
}

// HostAttributes are the attributes of a host's nodes. Hadoop: NodeToAttributes.
type HostAttributes struct {
	Host       string
	Attributes NodeAttributes
}

// An AttributeOp says what an AttributeChange does with the attributes that it names. Hadoop: AttributeMappingOperationType.
type AttributeOp int32

// The operations. To add an attribute that a host has is to change its value.
const (
	AttributesReplace AttributeOp = 1 + iota
	AttributesAdd
	AttributesRemove
)

// An AttributeChange is an operator's change to the centralized attributes. Hadoop: NodesToAttributesMappingRequest.
type AttributeChange struct {
	Op    AttributeOp
	Hosts []HostAttributes
	// OnlyKnown refuses a change that names a host from which no node has registered.
	OnlyKnown bool
}

// AttributeHosts are the hosts that have an attribute. Hadoop: one entry of GetAttributesToNodesResponse.
type AttributeHosts struct {
	Key   AttributeKey
	Hosts []HostValue
}

// A HostValue is the value that an attribute has on a host. Hadoop: NodeToAttributeValue.
type HostValue struct{ Host, Value string }

// ByAttribute groups hosts by attribute, in order of key. It keeps the given keys, or all if none is given.
func ByAttribute(hosts []HostAttributes, keys []AttributeKey) (groups []AttributeHosts) {
	byKey := map[AttributeKey][]HostValue{}
	for _, h := range hosts {
		for _, a := range h.Attributes {
			byKey[a.Key] = append(byKey[a.Key], HostValue{Host: h.Host, Value: a.Value})
		}
	}
	wanted := map[AttributeKey]bool{}
	for _, key := range keys {
		wanted[key] = true
	}
	for key, values := range byKey {
		if len(keys) == 0 || wanted[key] {
			groups = append(groups, AttributeHosts{Key: key, Hosts: values})
		}
	}
	slices.SortFunc(groups, func(a, b AttributeHosts) int { return a.Key.Compare(b.Key) })
	return groups
}

// AttributeKeys lists, in order, the attributes that some host has.
func AttributeKeys(hosts []HostAttributes) (keys []AttributeKey) {
	for _, group := range ByAttribute(hosts, nil) {
		keys = append(keys, group.Key)
	}
	return keys
}
