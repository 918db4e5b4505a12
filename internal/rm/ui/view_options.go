package ui

import (
	"net/http"
	"slices"
	"strings"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// A dimension is the resource type that a page shows, as an index into yarn.Resource.
type dimension int

// Show formats the amount that r has of this type.
func (d dimension) Show(r yarn.Resource) string {
	if d == yarn.Memory {
		return memory(r[d])
	}
	return count(r[d])
}

// defaultPartition stands in a link for the nodes without a label. No label can have this name.
const defaultPartition = "-"

// viewOptions are the resource type, partition, order and search text chosen on the queue or node page. Its links keep them.
type viewOptions struct {
	dimension
	sorting
	By, Partition string // as in the URL; empty means memory, and the page's default tab
	Query, Path   string
	Custom        []customType

	linkAs viewer
	types  yarn.ResourceTypes
	labels []yarn.Label
}

type customType struct {
	dimension
	Name string
}

func (p *Pages) customTypes() (list []customType) {
	for i, name := range p.types {
		list = append(list, customType{dimension(yarn.FirstCustom + i), name})
	}
	return list
}

// Of is the amount that r has of this type.
func (c customType) Of(r yarn.Resource) int64 { return r[c.dimension] }

func (p *Pages) viewOptionsOf(r *http.Request, v viewer) (viewOptions, error) {
	query := r.URL.Query()
	o := viewOptions{
		Partition: query.Get("label"), Query: strings.TrimSpace(query.Get("q")), Path: r.URL.Path, Custom: p.customTypes(),
		linkAs: v, types: p.types, labels: p.backend.Labels(),
	}
	o.Sort = query.Get("sort")
	if i, known := p.types.Index(query.Get("by")); known && i != yarn.Memory {
		o.dimension = dimension(i)
		o.By = p.types.Name(i)
	}
	if label := o.label(); label != "" && !slices.ContainsFunc(o.labels, func(known yarn.Label) bool { return known.Name == label }) {
		return o, webapp.Errorf(http.StatusNotFound, "the cluster has no label %.80q", label)
	}
	o.linkTo = func(sort string) string { return o.link(o.Path, "sort", sort) }
	return o, nil
}

func (o viewOptions) label() string {
	if o.Partition == defaultPartition {
		return ""
	}
	return o.Partition
}

// link links to a path with the same options, except for the parameters given as pairs of name and value.
func (o viewOptions) link(path string, parameters ...string) string {
	for name, value := range map[string]string{"q": o.Query, "by": o.By, "label": o.Partition, "sort": o.Sort} {
		if i := slices.Index(parameters, name); i%2 != 0 { // absent, or found only as a value
			parameters = append(parameters, name, value)
		}
	}
	return o.linkAs.To(path, parameters...)
}

// ResourceTabs has a tab for each resource type.
func (o viewOptions) ResourceTabs() (tabs []tab) {
	tabs = []tab{{Label: "Memory", Link: o.link(o.Path, "by", ""), Current: o.By == ""}}
	for i := yarn.VCores; i < o.types.Len(); i++ {
		name := o.types.Name(i)
		tabs = append(tabs, tab{Label: name, Link: o.link(o.Path, "by", name), Current: o.By == name})
	}
	tabs[yarn.VCores].Label = "Vcores"
	return tabs
}

// partitionTabs gives the tabs in first, and then one for each label. A cluster without labels has none.
// In first, a Link is the value of the parameter "label".
func (o viewOptions) partitionTabs(first ...tab) (tabs []tab) {
	if len(o.labels) == 0 {
		return nil
	}
	for _, label := range o.labels {
		t := tab{Label: label.Name, Link: label.Name, Count: "non-exclusive"}
		if label.Exclusive {
			t.Count = "exclusive"
		}
		first = append(first, t)
	}
	for _, t := range first {
		tabs = append(tabs, tab{Label: t.Label, Link: o.link(o.Path, "label", t.Link), Count: t.Count, Current: o.Partition == t.Link})
	}
	return tabs
}
