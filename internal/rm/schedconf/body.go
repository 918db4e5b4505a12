package schedconf

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An Update arrives in three forms, which are all read as JSON's tree of objects, lists and strings:
//
//   - XML, as Hadoop documents it.
//   - JSON with the names of that XML, in which a map is a list of entries, and one item may stand for a list.
//   - JSON with the names of Java's properties, in which a map is an object. `yarn schedulerconf` of Hadoop 3.5.0 sends this.

// BodyRoot is the name of the top element.
const BodyRoot = "sched-conf"

type object = map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (u *Update) UnmarshalJSON(body []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var top object
	if err := decoder.Decode(&top); err != nil {
		return err
	}
	if inner, wrapped := top[BodyRoot]; wrapped && len(top) == 1 {
		return u.read(inner)
	}
	return u.read(top)
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// UnmarshalXML implements xml.Unmarshaler.
func (u *Update) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	if start.Name.Local != BodyRoot {
		return fmt.Errorf("the top element is <%.40s>; send <%s>", start.Name.Local, BodyRoot)
	}
	var top element
	if err := decoder.DecodeElement(&top, &start); err != nil {
		return err
	}
	return u.read(top.tree())
}

func (e element) tree() any {
	if len(e.Children) == 0 {
		return e.Text
	}
	fields := object{}
	for _, child := range e.Children {
		fields[child.XMLName.Local] = append(listOf(fields[child.XMLName.Local]), child.tree())
	}
	return fields
}

func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// A treeReader collects the mistakes in a body.
type treeReader struct{ errs []error }

// maxMistakes keeps the answer to a body of nothing but mistakes short.
const maxMistakes = 100

func (r *treeReader) failf(format string, args ...any) {
	if len(r.errs) < maxMistakes {
		r.errs = append(r.errs, fmt.Errorf(format, args...))
	}
}

func (u *Update) read(top any) error {
	var r treeReader
	u.Global = map[string]string{}
	r.eachField(BodyRoot, top, func(name string, value any) {
		switch name {
		case "remove-queue", "removeQueueInfo":
			for _, path := range listOf(value) {
				u.Remove = append(u.Remove, strings.TrimSpace(r.text(name, path)))
			}
		case "add-queue", "addQueueInfo":
			u.Add = append(u.Add, r.queues(name, value)...)
		case "update-queue", "updateQueueInfo":
			u.Update = append(u.Update, r.queues(name, value)...)
		case "global-updates", "global", "globalParams":
			r.params(name, value, u.Global)
		case "subClusterId": // only a Router reads it
		default:
			r.failf("%s has no field %.80q; it takes add-queue, remove-queue, update-queue and global-updates", BodyRoot, name)
		}
	})
	return errors.Join(r.errs...)
}

// eachField visits the fields of an object, or of a list of objects. Blank text is an element without children.
func (r *treeReader) eachField(where string, value any, visit func(name string, value any)) {
	for _, item := range listOf(value) {
		fields, isObject := item.(object)
		if text, isText := item.(string); !isObject && (!isText || strings.TrimSpace(text) != "") {
			r.failf("%s should hold named fields", where)
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			visit(name, fields[name])
		}
	}
}

func (r *treeReader) text(where string, value any) string {
	items := listOf(value)
	if len(items) == 0 {
		return ""
	}
	switch items[0].(type) {
	case string, json.Number, bool:
		if len(items) == 1 {
			return fmt.Sprint(items[0])
		}
	}
	r.failf("%.200s should be one string", where)
	return ""
}

func (r *treeReader) queues(where string, value any) (queues []QueueUpdate) {
	for _, item := range listOf(value) {
		queue := QueueUpdate{Params: map[string]string{}}
		r.eachField(where, item, func(name string, value any) {
			switch name {
			case "queue-name", "queue":
				queue.Path = strings.TrimSpace(r.text(name, value))
			case "params":
				r.params(name, value, queue.Params)
			default:
				r.failf("%s has no field %.80q; it takes queue-name and params", where, name)
			}
		})
		queues = append(queues, queue)
	}
	return queues
}

func (r *treeReader) params(where string, value any, into map[string]string) {
	r.eachField(where, value, func(name string, value any) {
		if name != "entry" {
			into[name] = r.text(name, value)
			return
		}
		for _, entry := range listOf(value) {
			pair := map[string]string{}
			r.eachField(name, entry, func(part string, value any) {
				if part != "key" && part != "value" {
					r.failf("entry has no field %.80q; it takes key and value", part)
				}
				pair[part] = r.text(part, value)
			})
			into[pair["key"]] = pair["value"]
		}
	})
}

type xmlEntry struct {
	Key   string `xml:"key"`
	Value string `xml:"value,omitempty"` // Hadoop removes a global property only if it has no value at all
}

type xmlQueue struct {
	Path   string     `xml:"queue-name"`
	Params []xmlEntry `xml:"params>entry"`
}

// XML gives the body of a request, in the one form that every version of Hadoop reads.
func (u *Update) XML() ([]byte, error) {
	return xml.Marshal(struct {
		XMLName xml.Name   `xml:"sched-conf"`
		Add     []xmlQueue `xml:"add-queue"`
		Remove  []string   `xml:"remove-queue"`
		Update  []xmlQueue `xml:"update-queue"`
		Global  []xmlEntry `xml:"global-updates>entry"`
	}{Add: xmlQueues(u.Add), Remove: u.Remove, Update: xmlQueues(u.Update), Global: xmlEntries(u.Global)})
}

func xmlQueues(queues []QueueUpdate) (all []xmlQueue) {
	for _, queue := range queues {
		all = append(all, xmlQueue{queue.Path, xmlEntries(queue.Params)})
	}
	return all
}

func xmlEntries(params map[string]string) (all []xmlEntry) {
	for _, key := range slices.Sorted(maps.Keys(params)) {
		all = append(all, xmlEntry{key, params[key]})
	}
	return all
}
