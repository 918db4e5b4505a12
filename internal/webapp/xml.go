package webapp

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
)

const (
	xmlHeader      = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`
	schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"
)

// subclassed are the elements whose "type" names a Java subclass, and so is an attribute in XML.
var subclassed = []string{"schedulerInfo", "rootQueue", "queue"}

// tokens is an XML document, and an xml.TokenReader of it.
type tokens []xml.Token

func (t *tokens) Token() (token xml.Token, err error) {
	if len(*t) == 0 {
		return nil, io.EOF
	}
	token = (*t)[0]
	*t = (*t)[1:]
	return token, nil
}

func tokensOf(root string, document []byte) (t tokens, err error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var value Object
	if err = decoder.Decode(&value); err == nil {
		t.add(root, value)
	}
	return t, err
}

func (t *tokens) add(name string, value any) {
	start := xml.StartElement{Name: xml.Name{Local: name}}
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			t.add(name, item)
		}
	case Object:
		if class, ok := value["type"].(string); ok && slices.Contains(subclassed, name) {
			start.Attr = []xml.Attr{
				{Name: xml.Name{Local: "xmlns:xsi"}, Value: schemaInstance},
				{Name: xml.Name{Local: "xsi:type"}, Value: class},
			}
			delete(value, "type")
		}
		*t = append(*t, start)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			t.add(key, value[key])
		}
		*t = append(*t, start.End())
	default:
		*t = append(*t, start, xml.CharData(fmt.Sprint(value)), start.End())
	}
}
