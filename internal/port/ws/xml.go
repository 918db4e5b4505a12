package ws

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/conf"
)

// subclassed are the elements whose "type" names a Java subclass, and so is an attribute in XML.
var subclassed = []string{"schedulerInfo", "rootQueue", "queue"}

// tokens is an XML document, and an xml.TokenReader of it.
type tokens []xml.Token

func (t *tokens) Token() (token xml.Token, err error) {
	if len(*t) == 0 {
		return nil, io.EOF
	}
	token, *t = (*t)[0], (*t)[1:]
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
				{Name: xml.Name{Local: "xmlns:xsi"}, Value: "http://www.w3.org/2001/XMLSchema-instance"},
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

// maxBody holds the largest launch context that RPC takes, in base64.
const maxBody = 8 << 20

// maxValues bounds a body's commas and tags, since a value of two bytes takes a hundred times that once it is read.
const maxValues = 200_000

// ReadBody fills in a struct with XML tags from a body in either format. JSON goes through XML's decoder too, which
// like Hadoop takes one item for a list, and a string for a number. It may be wrapped in an object with the key root.
func ReadBody(r *http.Request, root string, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return Errorf(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", maxBody)
	}
	if err != nil {
		return err
	}
	if bytes.Count(body, []byte(","))+bytes.Count(body, []byte("<")) > maxValues {
		return Errorf(http.StatusRequestEntityTooLarge, "the body has more than %d commas and tags", maxValues)
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	switch kind := r.Header.Get("Content-Type"); {
	case len(bytes.TrimSpace(body)) == 0:
		return errors.New("the request has no body; send JSON or XML")
	case strings.Contains(kind, "/xml"):
		err = xml.Unmarshal(body, into)
	case strings.Contains(kind, "/json"):
		err = readJSON(body, root, into)
	default:
		return Errorf(http.StatusUnsupportedMediaType, "the Content-Type is %.80q; send application/json or application/xml", kind)
	}
	if err != nil {
		return fmt.Errorf("cannot read the body: %w", err)
	}
	return nil
}

func readJSON(body []byte, root string, into any) error {
	var outer map[string]json.RawMessage
	if err := json.Unmarshal(body, &outer); err != nil {
		return err
	}
	if inner := outer[root]; len(outer) == 1 && inner != nil {
		body = inner
	}
	t, err := tokensOf(root, body)
	if err != nil {
		return err
	}
	return xml.NewTokenDecoder(&t).Decode(into)
}

// Enum finds the value from first to last that has a name, in any case.
func Enum[T interface {
	~int32
	fmt.Stringer
}](field, name string, first, last T) (T, error) {
	var names []string
	for value := first; value <= last; value++ {
		if names = append(names, value.String()); strings.EqualFold(value.String(), strings.TrimSpace(name)) {
			return value, nil
		}
	}
	return 0, fmt.Errorf("%s is %.80q; it should be one of %s", field, name, strings.Join(names, ", "))
}

// Params gives the values of query parameters that may be repeated, and hold commas.
func Params(r *http.Request, names ...string) (values []string) {
	query := r.URL.Query()
	for _, name := range names {
		values = append(values, conf.SplitList(strings.Join(query[name], ","))...)
	}
	return values
}
