package ui

import (
	"net/http"
	"slices"
	"strings"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// A measure is the dimension that a page shows.
type measure int

// Show gives the measure's part of r in words.
func (m measure) Show(r yarn.Resource) string {
	if m == yarn.Memory {
		return memory(r[m])
	}
	return count(r[m])
}

// defaultPartition stands in a link for the nodes without a label. No label can have this name.
const defaultPartition = "-"

// A lens is what the viewer has chosen to see of the queues or the nodes. Every link on the page keeps it.
type lens struct {
	measure
	By, Partition string // as parameters: empty for memory, and for the page's usual partitions
	Query, Path   string
	Custom        []customType

	who    viewer
	types  yarn.ResourceTypes
	labels []yarn.Label
}

type customType struct {
	measure
	Name string
}

func (p *Pages) customTypes() (list []customType) {
	for i, name := range p.types {
		list = append(list, customType{measure(yarn.FirstCustom + i), name})
	}
	return list
}

// Of is the type's part of r.
func (c customType) Of(r yarn.Resource) int64 { return r[c.measure] }

func (p *Pages) lensOf(r *http.Request, v viewer) (lens, error) {
	query := r.URL.Query()
	l := lens{
		Partition: query.Get("label"), Query: strings.TrimSpace(query.Get("q")), Path: r.URL.Path, Custom: p.customTypes(),
		who: v, types: p.types, labels: p.backend.Labels(),
	}
	if i, known := p.types.Index(query.Get("by")); known && i != yarn.Memory {
		l.measure, l.By = measure(i), p.types.Name(i)
	}
	if label := l.label(); label != "" && !slices.ContainsFunc(l.labels, func(known yarn.Label) bool { return known.Name == label }) {
		return l, webapp.Errorf(http.StatusNotFound, "the cluster has no label %.80q", label)
	}
	return l, nil
}

func (l lens) label() string {
	if l.Partition == defaultPartition {
		return ""
	}
	return l.Partition
}

// link keeps the lens, but for the parameters that are given.
func (l lens) link(path string, parameters ...string) string {
	for name, value := range map[string]string{"q": l.Query, "by": l.By, "label": l.Partition} {
		if i := slices.Index(parameters, name); i%2 != 0 {
			parameters = append(parameters, name, value)
		}
	}
	return l.who.To(path, parameters...)
}

// Finding links to this page with another query.
func (l lens) Finding(query string) string { return l.link(l.Path, "q", query) }

// Measures are tabs for the dimensions.
func (l lens) Measures() (tabs []tab) {
	tabs = []tab{{Label: "Memory", Link: l.link(l.Path, "by", ""), Current: l.By == ""}}
	for i := yarn.VCores; i < l.types.Len(); i++ {
		name := l.types.Name(i)
		tabs = append(tabs, tab{Label: name, Link: l.link(l.Path, "by", name), Current: l.By == name})
	}
	tabs[yarn.VCores].Label = "Vcores"
	return tabs
}

// partitions are tabs for the labels, after some that stand for no label. There are none in a cluster without labels.
func (l lens) partitions(first ...tab) (tabs []tab) {
	if len(l.labels) == 0 {
		return nil
	}
	for _, label := range l.labels {
		t := tab{Label: label.Name, Link: label.Name, Count: "shared"}
		if label.Exclusive {
			t.Count = "exclusive"
		}
		first = append(first, t)
	}
	for _, t := range first {
		tabs = append(tabs, tab{t.Label, l.link(l.Path, "label", t.Link), t.Count, l.Partition == t.Link})
	}
	return tabs
}
