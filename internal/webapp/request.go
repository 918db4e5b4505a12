package webapp

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
)

// maxBody holds the largest launch context that RPC takes, in base64.
const maxBody = 8 << 20

// maxValues bounds a body's commas and tags, since a value of two bytes takes a hundred times that once it is read.
const maxValues = 200_000

// ReadBody fills in a struct with XML tags from a body in either format. JSON goes through XML's decoder too, which
// like Hadoop takes one item for a list, and a string for a number. It may be wrapped in an object with the key root.
// A json.Unmarshaler reads its JSON by itself.
func ReadBody(r *http.Request, root string, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return Errorf(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", maxBody)
	}
	if err != nil {
		return err
	}
	kind := strings.ToLower(r.Header.Get("Content-Type"))
	_, parameters, _ := mime.ParseMediaType(kind) // one that cannot be parsed names no charset
	label := parameters["charset"]
	body, err = toUTF8(body, label)
	if err != nil {
		return err
	}
	if bytes.Count(body, []byte(","))+bytes.Count(body, []byte("<")) > maxValues {
		return Errorf(http.StatusRequestEntityTooLarge, "the body has more than %d commas and tags", maxValues)
	}
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return errors.New("the request has no body; send JSON or XML")
	case strings.Contains(kind, "/xml"):
		err = readXML(body, label != "", into)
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

// toUTF8 goes by a byte order mark, or else by the charset of the Content-Type.
func toUTF8(body []byte, label string) ([]byte, error) {
	from := encoding.Nop
	if label != "" {
		from, _ = charset.Lookup(label)
		if from == nil {
			return nil, Errorf(http.StatusUnsupportedMediaType, "the charset %.80q is not known; send UTF-8", label)
		}
	}
	return bom.Decode(body, from)
}

// readXML heeds the encoding in the declaration, unless the Content-Type has given one. See RFC 7303, section 3.2.
func readXML(body []byte, converted bool, into any) error {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader = func(label string, text io.Reader) (io.Reader, error) {
		if converted || strings.HasPrefix(strings.ToLower(label), "utf-16") { // a declaration in UTF-16 is legible only once converted
			return text, nil
		}
		return charset.NewReaderLabel(label, text)
	}
	return decoder.Decode(into)
}

func readJSON(body []byte, root string, into any) error {
	if _, readsItself := into.(json.Unmarshaler); readsItself {
		return json.Unmarshal(body, into)
	}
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
		if strings.EqualFold(value.String(), strings.TrimSpace(name)) {
			return value, nil
		}
		names = append(names, value.String())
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
