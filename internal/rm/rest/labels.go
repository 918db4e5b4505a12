package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"heddle/internal/protocol/wire"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// A labelling is the cluster's labels, and the nodes that have them.
type labelling struct {
	yarn.Labelling
	sizes  map[string]yarn.Resource // the sum of the running and decommissioning nodes, by label
	counts map[string]int           // of those nodes
}

// labelled is a route that builds its answer from the labelling. The root names the XML document.
func (a *api) labelled(root string, build func(*http.Request, labelling) (webapp.Object, error)) webapp.Route {
	return func(r *http.Request) (webapp.Answer, error) {
		labels, labelsErr := a.rm.Labels(r.Context())
		nodes, nodesErr := a.rm.NodeLabels(r.Context())
		sizes := map[string]yarn.Resource{}
		counts := map[string]int{}
		sizesErr := a.eachUsableNode(r, func(n *yarn.NodeReport) {
			label := cmp.Or(n.Labels...)
			sizes[label] = sizes[label].Add(n.Size)
			counts[label]++
		})
		if err := errors.Join(labelsErr, nodesErr, sizesErr); err != nil {
			return webapp.Answer{}, err
		}
		body, err := build(r, labelling{yarn.Labelling{Labels: labels, Nodes: nodes}, sizes, counts})
		return webapp.Answer{Root: root, Body: body, Bare: true}, err
	}
}

func labelInfo(l yarn.Label) webapp.Object {
	return webapp.Object{"name": l.Name, "exclusivity": l.Exclusive}
}

// labelsInfo is Hadoop's NodeLabelsInfo, for one label or none.
func (l labelling) labelsInfo(name string) webapp.Object {
	others := func(label yarn.Label) bool { return label.Name != name }
	return webapp.List("nodeLabelInfo", slices.DeleteFunc(slices.Clone(l.Labels), others), labelInfo)
}

// partitionInfo is Hadoop's PartitionInfo, in which "available" is the whole size.
func (a *api) partitionInfo(l labelling, label string) webapp.Object {
	return webapp.Object{"resourceAvailable": a.resource(l.sizes[label])}
}

func (a *api) clusterLabels(_ *http.Request, l labelling) (webapp.Object, error) {
	return webapp.List("nodeLabelInfo", l.Labels, func(label yarn.Label) webapp.Object {
		info := labelInfo(label)
		info["partitionInfo"] = a.partitionInfo(l, label.Name)
		return info
	}), nil
}

// partitions is clusterLabels with the default partition, and with the number of nodes in each.
func (a *api) partitions(_ *http.Request, l labelling) (webapp.Object, error) {
	all := slices.Concat([]yarn.Label{{Exclusive: true}}, l.Labels)
	return webapp.List("nodeLabelInfo", all, func(label yarn.Label) webapp.Object {
		return webapp.Object{
			"name": cmp.Or(label.Name, yarn.DefaultPartition), "exclusivity": label.Exclusive,
			"partitionInfo": a.partitionInfo(l, label.Name), "activeNMs": l.counts[label.Name],
		}
	}), nil
}

func labelsByNode(_ *http.Request, l labelling) (webapp.Object, error) {
	return webapp.Object{"nodeToLabels": webapp.List("entry", l.Nodes, func(n yarn.NodeLabel) webapp.Object {
		return webapp.Object{"key": n.Node.String(), "value": l.labelsInfo(n.Label)}
	})}, nil
}

func (a *api) nodesByLabel(r *http.Request, l labelling) (webapp.Object, error) {
	nodes := map[string][]string{}
	for _, n := range yarn.WithLabels(l.Nodes, webapp.Params(r, "labels")) {
		nodes[n.Label] = append(nodes[n.Label], n.Node.String())
	}
	used := slices.DeleteFunc(slices.Clone(l.Labels), func(label yarn.Label) bool { return nodes[label.Name] == nil })
	return webapp.Object{"labelsToNodes": webapp.List("entry", used, func(label yarn.Label) webapp.Object {
		value := webapp.Object{"nodes": nodes[label.Name], "partitionInfo": a.partitionInfo(l, label.Name)}
		return webapp.Object{"key": labelInfo(label), "value": value}
	})}, nil
}

func labelsOfNode(r *http.Request, l labelling) (webapp.Object, error) {
	id, err := yarn.ParseHostOrNode(r.PathValue("node"))
	for _, wanted := range []yarn.NodeID{id, {Host: id.Host}} {
		if i := slices.IndexFunc(l.Nodes, func(n yarn.NodeLabel) bool { return n.Node == wanted }); i >= 0 {
			return l.labelsInfo(l.Nodes[i].Label), nil
		}
	}
	return webapp.Object{}, err
}

func (a *api) addLabels(r *http.Request) (webapp.Answer, error) {
	var body struct {
		Labels []struct {
			Name      string `xml:"name"`
			Exclusive bool   `xml:"exclusivity"`
		} `xml:"nodeLabelInfo"`
	}
	if err := webapp.ReadBody(r, "nodeLabelsInfo", &body); err != nil {
		return webapp.Answer{}, err
	}
	if len(body.Labels) == 0 {
		return webapp.Answer{}, errors.New(`name the labels, as in {"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}]}`)
	}
	var change yarn.LabelChange
	for _, l := range body.Labels { // Hadoop's REST, unlike its command, takes an absent exclusivity for false
		change.Add = append(change.Add, yarn.Label{Name: l.Name, Exclusive: l.Exclusive})
	}
	change, err := asByRPC(wire.AddLabels.Request, nil, change)
	return a.changeLabels(r, change, err)
}

func (a *api) removeLabels(r *http.Request) (webapp.Answer, error) {
	change, err := asByRPC(wire.RemoveLabels.Request, nil, yarn.LabelChange{Remove: webapp.Params(r, "labels")})
	if err == nil && len(change.Remove) == 0 {
		err = errors.New("name the labels, as in ?labels=gpu")
	}
	return a.changeLabels(r, change, err)
}

// nodeLabels is Hadoop's NodeToLabelsEntry.
type nodeLabels struct {
	Node   string   `xml:"nodeId"`
	Labels []string `xml:"labels"`
}

func (a *api) relabelNode(r *http.Request) (webapp.Answer, error) {
	return a.relabel(r, nodeLabels{r.PathValue("node"), webapp.Params(r, "labels")})
}

func (a *api) relabelNodes(r *http.Request) (webapp.Answer, error) {
	var body struct {
		Nodes []nodeLabels `xml:"nodeToLabels"`
	}
	if err := webapp.ReadBody(r, "nodeToLabelsName", &body); err != nil {
		return webapp.Answer{}, err
	}
	if len(body.Nodes) == 0 {
		return webapp.Answer{}, errors.New(`name the nodes, as in {"nodeToLabels": [{"nodeId": "worker7", "labels": ["gpu"]}]}`)
	}
	return a.relabel(r, body.Nodes...)
}

func (a *api) relabel(r *http.Request, nodes ...nodeLabels) (webapp.Answer, error) {
	var change yarn.LabelChange
	for _, n := range nodes {
		id, err := yarn.ParseHostOrNode(n.Node)
		if err != nil {
			return webapp.Answer{}, err
		}
		if len(n.Labels) > 1 {
			return webapp.Answer{}, fmt.Errorf("%d labels are given for %.200s; a node can have only one", len(n.Labels), n.Node)
		}
		change.Replace = append(change.Replace, yarn.NodeLabel{Node: id, Label: cmp.Or(n.Labels...)})
	}
	change, err := asByRPC(wire.ReplaceLabels.Request, nil, change)
	return a.changeLabels(r, change, err)
}

// changeLabels makes a change, unless its checks have failed.
func (a *api) changeLabels(r *http.Request, change yarn.LabelChange, err error) (webapp.Answer, error) {
	if err == nil {
		err = a.rm.ChangeLabels(r.Context(), change)
	}
	return webapp.Answer{}, err
}
