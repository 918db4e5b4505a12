package conf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// readProperties returns the properties of a Hadoop configuration file, in
// order. A missing file has none.
func readProperties(path string) ([]entry, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	root, err := ReadXML(path)
	if err != nil {
		return nil, err
	}
	return appendProperties(nil, root), nil
}

// appendProperties finds <property> at any depth. Hadoop: Configuration.Parser.
func appendProperties(entries []entry, e *Element) []entry {
	for _, child := range e.Children {
		entries = appendProperties(entries, child)
	}
	if e.Name != "property" {
		return entries
	}
	name := currentName(strings.TrimSpace(field(e, "name")))
	value := field(e, "value")
	return append(entries, entry{
		Property: Property{Name: name, Value: value, File: e.File, Line: e.Line},
		final:    field(e, "final") == "true",
	})
}

// renamed holds the deprecated names that old files still use for settings that we read.
var renamed = map[string]string{
	"fs.default.name":                   "fs.defaultFS",
	"topology.node.switch.mapping.impl": "net.topology.node.switch.mapping.impl",
	"topology.script.file.name":         "net.topology.script.file.name",
	"topology.script.number.args":       "net.topology.script.number.args",
}

func currentName(name string) string { return cmp.Or(renamed[name], name) }

// field returns a part of a property, given as an element or an attribute.
func field(property *Element, name string) string {
	text := property.Attr[name]
	for _, child := range property.Children {
		if child.Name == name && child.Text != "" {
			text = child.Text
		}
	}
	return text
}

// Write saves values as a Hadoop configuration file, in order of name.
func Write(path string, values map[string]string) error {
	b := bytes.NewBufferString(xml.Header + "<configuration>\n")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(b, "  <property>\n    <name>%s</name>\n    <value>%s</value>\n  </property>\n", escape(name), escape(values[name]))
	}
	b.WriteString("</configuration>\n")
	return os.WriteFile(path, b.Bytes(), 0o644)
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder cannot fail
	return b.String()
}
