package webapp

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"math"
	"net/http"
	"strconv"
	"strings"
)

// An Encoder writes a long answer field by field, as JSON or XML, and sends it as it grows. It makes the same bytes as an
// Object would, if the fields come in order of name, and next to no garbage.
//
// Once it has failed it sends nothing more. Err tells a writer when to stop.
type Encoder struct {
	stream
	xml  bool
	open []level // the objects and lists that have not been closed, innermost last

	escaped bytes.Buffer
	escaper *xml.Encoder // writes to escaped
}

type level struct {
	name  string
	items int // of a list
}

// Err is the first failure, such as that the client has hung up.
func (e *Encoder) Err() error { return e.err }

// XML reports whether that is the format.
func (e *Encoder) XML() bool { return e.xml }

func (e *Encoder) fail(err error) {
	if e.err == nil && err != nil {
		e.err = Errorf(http.StatusInternalServerError, "cannot encode the answer: %v", err)
	}
}

// begin starts a field. In JSON every value is followed by a comma, and closeWith takes the last one back.
func (e *Encoder) begin(name string) {
	e.flushIfFull()
	if e.xml {
		e.buffer = append(append(append(e.buffer, '<'), name...), '>')
	} else {
		e.buffer = append(append(append(e.buffer, '"'), name...), '"', ':')
	}
}

func (e *Encoder) end(name string) {
	if e.xml {
		e.buffer = append(append(append(e.buffer, '<', '/'), name...), '>')
	} else {
		e.buffer = append(e.buffer, ',')
	}
}

func (e *Encoder) closeWith(closer byte) {
	e.buffer = append(bytes.TrimSuffix(e.buffer, []byte{','}), closer)
}

// Open starts an object. Names are written as they are, so they must need no escaping.
func (e *Encoder) Open(name string) {
	e.begin(name)
	e.enter(name)
}

func (e *Encoder) enter(name string) {
	if !e.xml {
		e.buffer = append(e.buffer, '{')
	}
	e.open = append(e.open, level{name: name})
}

func (e *Encoder) leave() level {
	innermost := e.open[len(e.open)-1]
	e.open = e.open[:len(e.open)-1]
	return innermost
}

// Close ends the object that Open or Item has started.
func (e *Encoder) Close() {
	if !e.xml {
		e.closeWith('}')
	}
	e.end(e.leave().name)
}

// Subclass names the Java subclass of the object that has just been started. XML has it there, as an attribute. JSON has
// it in the field "type", which Type writes in its place.
func (e *Encoder) Subclass(class string) {
	if e.xml {
		e.buffer = append(e.buffer[:len(e.buffer)-1], ` xmlns:xsi="`+schemaInstance+`" xsi:type="`...)
		e.buffer = append(append(e.buffer, class...), '"', '>')
	}
}

// Type writes the field "type" in JSON, and nothing in XML. See Subclass.
func (e *Encoder) Type(class string) {
	if !e.xml {
		e.Text("type", class)
	}
}

// List starts a list of objects. As in Hadoop, an empty one is left out.
func (e *Encoder) List(name string) { e.open = append(e.open, level{name: name}) }

// Item starts an object in a list.
func (e *Encoder) Item() {
	list := &e.open[len(e.open)-1]
	switch {
	case e.xml:
		e.begin(list.name)
	case list.items == 0:
		e.begin(list.name)
		e.buffer = append(e.buffer, '[')
	}
	list.items++
	e.enter(list.name)
}

// EndList ends a list, and says how many items it had.
func (e *Encoder) EndList() int {
	list := e.leave()
	if !e.xml && list.items > 0 {
		e.closeWith(']')
		e.end(list.name)
	}
	return list.items
}

// Int writes a whole number.
func (e *Encoder) Int(name string, value int64) {
	e.begin(name)
	e.buffer = strconv.AppendInt(e.buffer, value, 10)
	e.end(name)
}

// Bool writes true or false.
func (e *Encoder) Bool(name string, value bool) {
	e.begin(name)
	e.buffer = strconv.AppendBool(e.buffer, value)
	e.end(name)
}

// Float writes a number that may have a fraction.
func (e *Encoder) Float(name string, value float32) {
	switch size := float32(math.Abs(float64(value))); {
	case size < 1<<24 && value == float32(int32(value)) && !math.Signbit(float64(value)):
		e.Int(name, int64(value))
	case size >= 1e-6 && size < 1e21: // where encoding/json writes no exponent
		e.begin(name)
		e.buffer = strconv.AppendFloat(e.buffer, float64(value), 'f', -1, 32)
		e.end(name)
	default:
		e.Value(name, value)
	}
}

// Text writes a string.
func (e *Encoder) Text(name, value string) {
	e.begin(name)
	e.appendText(value)
	e.end(name)
}

// Texts writes a list of strings, unless it is empty.
func (e *Encoder) Texts(name string, values []string) {
	switch {
	case e.xml:
		for _, value := range values {
			e.Text(name, value)
		}
	case len(values) > 0:
		e.begin(name)
		e.buffer = append(e.buffer, '[')
		for _, value := range values {
			e.appendText(value)
			e.end(name)
		}
		e.closeWith(']')
		e.end(name)
	}
}

func (e *Encoder) appendText(text string) {
	switch plain := isPlain(text); {
	case plain && e.xml:
		e.buffer = append(e.buffer, text...)
	case plain:
		e.buffer = append(append(append(e.buffer, '"'), text...), '"')
	case e.xml:
		e.appendTokens(xml.CharData(text))
	default:
		e.appendJSON(text)
	}
}

// plainBytes are those that neither format escapes.
var plainBytes = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = !strings.ContainsRune(`"&'<>\`, c)
	}
	return plain
}()

func isPlain(text string) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return false
		}
	}
	return true
}

func (e *Encoder) appendJSON(value any) {
	encoded, err := json.Marshal(value)
	e.fail(err)
	e.buffer = append(e.buffer, encoded...)
}

func (e *Encoder) appendTokens(tokens ...xml.Token) {
	if e.escaper == nil {
		e.escaper = xml.NewEncoder(&e.escaped)
	}
	for _, token := range tokens {
		e.fail(e.escaper.EncodeToken(token))
	}
	e.fail(e.escaper.Flush())
	e.buffer = append(e.buffer, e.escaped.Bytes()...)
	e.escaped.Reset()
}

// Value writes anything that encoding/json can, the slow way.
func (e *Encoder) Value(name string, value any) {
	if !e.xml {
		e.begin(name)
		e.appendJSON(value)
		e.end(name)
		return
	}
	encoded, err := json.Marshal(Object{name: value})
	e.fail(err)
	// The object around the value is there only because tokensOf takes one.
	if tokens, err := tokensOf(name, encoded); err == nil {
		e.appendTokens(tokens[1 : len(tokens)-1]...)
	}
}

// A Fragment is the fields of an object, encoded once to be written many times.
type Fragment []byte

// Fragment encodes the fields that write gives, in e's format.
func (e *Encoder) Fragment(write func(*Encoder)) Fragment {
	inner := Encoder{xml: e.xml}
	write(&inner)
	e.fail(inner.err)
	return inner.buffer
}

// Object writes an object with the fields of a fragment.
func (e *Encoder) Object(name string, fields Fragment) {
	e.Open(name)
	e.buffer = append(e.buffer, fields...)
	e.Close()
}

// QuotedList writes a string that holds a JSON array. For each object of that, write calls Item and Close on the encoder
// that it is given. There is no XML form.
func (e *Encoder) QuotedList(name string, write func(*Encoder) error) error {
	e.begin(name)
	e.buffer = append(e.buffer, '"')
	inner := Encoder{open: []level{{items: 1}}}
	inner.buffer = []byte{'['}
	inner.send = func(chunk []byte) error {
		for _, c := range chunk { // it is JSON already, so nothing else in it needs escaping
			if c == '"' || c == '\\' {
				e.buffer = append(e.buffer, '\\')
			}
			e.buffer = append(e.buffer, c)
			e.flushIfFull()
		}
		return e.err
	}
	err := write(&inner)
	inner.closeWith(']')
	inner.flush()
	e.fail(inner.err)
	e.buffer = append(e.buffer, '"')
	e.end(name)
	return err
}
