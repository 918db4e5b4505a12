package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const attributeMapping = "HOST:NAME[=VALUE],..."

var nodeAttributesCommand = command{
	name:     "nodeattributes",
	synopsis: "-list | -nodestoattributes | -attributestonodes | -add|-replace|-remove " + attributeMapping,
	summary:  "List or change the attributes of nodes",
	about: `Lists or changes node attributes, which placement constraints can test, as Hadoop's ` + "`yarn nodeattributes`" + ` does.
Only administrators may change them. A change is made whole or not at all.`,
	examples: []string{"heddle nodeattributes -add 'worker7:java=17,ssd worker8:java=21'", "heddle nodeattributes -nodestoattributes --json"},
	options: []option{
		{name: "-list", usage: "list the attributes that some node has", verb: connected(listAttributes)},
		{name: "-nodestoattributes", usage: "list each host's attributes", verb: connected(listHostAttributes), takes: []string{"-nodes"}},
		{name: "-nodes", values: "HOST,...", usage: "with -nodestoattributes: of these hosts"},
		{
			name:  "-attributestonodes",
			usage: "list each attribute's hosts",
			verb:  connected(listAttributeHosts),
			takes: []string{"-attributes"},
		},
		{name: "-attributes", values: "[PREFIX/]NAME,...", usage: "with -attributestonodes: of these attributes"},
		attributeChangeOption("-add", "add attributes to hosts, or change their values", yarn.AttributesAdd),
		attributeChangeOption("-replace", "replace all that operators have given to these hosts; HOST: leaves none", yarn.AttributesReplace),
		attributeChangeOption("-remove", "take attributes off hosts", yarn.AttributesRemove),
		{name: "-failOnUnknownNodes", usage: "with a change: make none if no node has registered from one of the hosts"},
	},
	hadoop: &hadoopRules{failedStatus: statusReturned},
}

func attributeChangeOption(name, usage string, op yarn.AttributeOp) option {
	change := func(ctx context.Context, c *commandLine) error {
		hosts, err := parseAttributeMappings(strings.Join(c.given[name], " "), op)
		if err != nil {
			return usageError{err}
		}
		return asAdmin(func(ctx context.Context, a admin) error {
			err := a.client.ChangeAttributes(ctx, yarn.AttributeChange{Op: op, Hosts: hosts, OnlyKnown: c.has("-failOnUnknownNodes")})
			if err != nil {
				return err
			}
			return a.done()
		})(ctx, c)
	}
	return option{name: name, values: attributeMapping, usage: usage, verb: change, takes: []string{"-failOnUnknownNodes"}}
}

// parseAttributeMappings reads "a:java=17,ssd b:java(STRING)=21". Hadoop: NodeAttributesCLI.buildNodeLabelsListFromStr.
func parseAttributeMappings(text string, op yarn.AttributeOp) (hosts []yarn.HostAttributes, err error) {
	words, err := nodeWords(text)
	if err != nil {
		return nil, err
	}
	for _, word := range words {
		colon := strings.LastIndexByte(word, ':')
		if colon <= 0 || strings.Count(word, ":") == 2 { // an IPv6 address has more
			return nil, fmt.Errorf("%.200q is not understood; write HOST:NAME=VALUE, with no port and no blank within", word)
		}
		host := word[:colon]
		attributes, err := parseCentralizedAttributes(word[colon+1:])
		switch {
		case err != nil:
			return nil, fmt.Errorf("on %s, %w", host, err)
		case len(attributes) == 0 && op != yarn.AttributesReplace:
			return nil, fmt.Errorf("no attribute is given for %s; write %s:NAME=VALUE", host, host)
		}
		hosts = append(hosts, yarn.HostAttributes{Host: host, Attributes: attributes})
	}
	if len(hosts) == 0 {
		return nil, errors.New("no host is given; write HOST:NAME=VALUE")
	}
	return hosts, nil
}

func parseCentralizedAttributes(text string) (yarn.NodeAttributes, error) {
	var list []yarn.NodeAttribute
	for _, item := range conf.SplitList(text) {
		name, value, _ := strings.Cut(item, "=")
		name, kind, typed := strings.Cut(name, "(")
		if typed && !strings.EqualFold(kind, yarn.AttributeType+")") {
			return nil, fmt.Errorf("%.200q has an unknown type; the only one is (%s)", item, yarn.AttributeType)
		}
		list = append(list, yarn.NodeAttribute{Key: yarn.ParseAttributeKey(name), Value: value})
	}
	return yarn.NewNodeAttributes(yarn.PrefixCentralized, list)
}

func listAttributes(ctx context.Context, c *commandLine) error {
	const row = "%40s\t%15s"
	var p plainText
	p.linef(row, "Attribute", "Type")
	return showAttributeKeys(ctx, c, &p, func(key yarn.AttributeKey) { p.linef(row, key, yarn.AttributeType) })
}

// listClusterAttributes is `cluster --list-node-attributes`.
func listClusterAttributes(ctx context.Context, c *commandLine) error {
	var p plainText
	return showAttributeKeys(ctx, c, &p, func(key yarn.AttributeKey) { p.linef("%v(%s)", key, yarn.AttributeType) })
}

func showAttributeKeys(ctx context.Context, c *commandLine, p *plainText, addLine func(yarn.AttributeKey)) error {
	hosts, err := c.RM.HostAttributes(ctx, nil)
	if err != nil {
		return err
	}
	keys := yarn.AttributeKeys(hosts)
	for _, key := range keys {
		addLine(key)
	}
	p.linef("")
	return c.show(p.String(), map[string][]string{"attributes": each(keys, yarn.AttributeKey.String)})
}

func listHostAttributes(ctx context.Context, c *commandLine) error {
	hosts, err := c.RM.HostAttributes(ctx, c.list("-nodes"))
	if err != nil {
		return err
	}
	const row = "%40s\t%10s\t%20s"
	var p plainText
	p.linef(row, "Attribute", "Type", "Value")
	byHost := map[string]map[string]string{}
	for _, h := range hosts {
		byHost[h.Host] = attributesJSON(h.Attributes)
		p.linef("%s:", h.Host)
		for _, a := range h.Attributes {
			p.linef(row, a.Key, yarn.AttributeType, a.Value)
		}
	}
	p.linef("")
	return c.show(p.String(), byHost)
}

func listAttributeHosts(ctx context.Context, c *commandLine) error {
	hosts, err := c.RM.HostAttributes(ctx, nil)
	if err != nil {
		return err
	}
	const row = "%40s\t%15s"
	var p plainText
	p.linef(row, "Hostname", "Attribute-value")
	byKey := map[string]map[string]string{}
	for _, group := range yarn.ByAttribute(hosts, each(c.list("-attributes"), yarn.ParseAttributeKey)) {
		values := map[string]string{}
		byKey[group.Key.String()] = values
		p.linef("%v :", group.Key)
		for _, h := range group.Hosts {
			values[h.Host] = h.Value
			p.linef(row, h.Host, h.Value)
		}
	}
	p.linef("")
	return c.show(p.String(), byKey)
}

func attributesJSON(attributes yarn.NodeAttributes) map[string]string {
	values := map[string]string{}
	for _, a := range attributes {
		values[a.Key.String()] = a.Value
	}
	return values
}

// attributes writes the attributes of a node's report, one to a line. Hadoop: NodeCLI.printNodeStatus.
func (p *plainText) attributes(attributes yarn.NodeAttributes) {
	if len(attributes) == 0 {
		p.field("Node Attributes", "")
		return
	}
	p.field("Node Attributes", attributes[0])
	for _, a := range attributes[1:] {
		p.linef("\t%18s%v", "", a)
	}
}
