package conf

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"heddle/internal/bom"
)

// The limits hold for a file together with all that it includes.
const (
	maxBytes      = 32 << 20
	maxElements   = 1_000_000
	maxDepth      = 200
	maxInclusions = 50_000 // of files and entities
)

// An Element is an XML element and the file and line where it starts.
type Element struct {
	Name     string            // without its namespace
	Attr     map[string]string // likewise
	Text     string            // the text directly inside, untrimmed
	Children []*Element
	File     string
	Line     int
}

// ReadXML returns the root element of an XML file, in whatever encoding its
// byte order mark or declaration gives, with entities and xi:include resolved.
// An error is an *Error, or an *fs.PathError if the file cannot be read.
func ReadXML(path string) (*Element, error) {
	p := parser{dir: filepath.Dir(path)}
	return p.document(path)
}

// A parser reads one file and its inclusions.
type parser struct {
	dir                                string   // of the first file; stands for Hadoop's class path
	open                               []string // the files and entities being read
	bytes, elements, depth, inclusions int
	sealed                             bool // it may read no file
}

// A stream is the text of a file or an entity.
type stream struct {
	*xml.Decoder
	file      string
	line      int // if set, the line of everything in it
	entities  map[string]entity
	declaring bool // its next token is the <?xml ...?> declaration
}

// content is what lies between two tags.
type content struct {
	text     strings.Builder
	children []*Element
}

const xmlDeclaration = "<?xml"

func newStream(file string, data []byte) *stream {
	text := bufio.NewReader(bom.NewReader(bytes.NewReader(data)))
	start, _ := text.Peek(len(xmlDeclaration)) // a shorter text has no declaration
	declaring := string(start) == xmlDeclaration
	d := xml.NewDecoder(text)
	d.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil // the declaration was legible, so this is UTF-8 by now
		}
		return charset.NewReaderLabel(label, r)
	}
	return &stream{Decoder: d, file: file, declaring: declaring}
}

func (s *stream) here() Property {
	line, _ := s.InputPos()
	return Property{File: s.file, Line: cmp.Or(s.line, line)}
}

func (p *parser) read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	if err := p.countBytes(Property{File: path}, info.Size()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (p *parser) countBytes(at Property, size int64) error {
	if size > int64(maxBytes-p.bytes) {
		return &Error{At: at, Problem: fmt.Sprintf("more than %d MiB, with includes and entities", maxBytes>>20), Fix: "make it smaller"}
	}
	p.bytes += int(size)
	return nil
}

func (p *parser) document(path string) (*Element, error) {
	data, err := p.read(path)
	if err != nil {
		return nil, err
	}
	return p.parse(path, data)
}

func (p *parser) parse(path string, data []byte) (*Element, error) {
	var c content
	if err := p.content(newStream(path, data), &c); err != nil {
		return nil, err
	}
	switch len(c.children) {
	case 0:
		return nil, &Error{At: Property{File: path, Line: 1}, Problem: "no XML element in the file", Fix: "restore its content, or delete it"}
	case 1:
		return c.children[0], nil
	}
	extra := c.children[1]
	return nil, &Error{
		At:      Property{File: extra.File, Line: extra.Line},
		Problem: fmt.Sprintf("<%s> comes after the end of <%s>", extra.Name, c.children[0].Name),
		Fix:     "move it inside the root element",
	}
}

// content reads up to the next unmatched end tag, or to the end of the stream.
func (p *parser) content(s *stream, c *content) error {
	for {
		at := s.here()
		token, err := s.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.syntaxError(at, err)
		}
		s.declaring = false
		switch t := token.(type) {
		case xml.EndElement:
			return nil
		case xml.StartElement:
			err = p.element(s, at, t, c)
		case xml.CharData:
			err = p.text(s, at, string(t), c)
		case xml.Directive:
			s.declare(string(t))
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) element(s *stream, at Property, start xml.StartElement, parent *content) error {
	p.elements++
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth:
		return &Error{At: at, Problem: fmt.Sprintf("elements are nested more than %d deep", maxDepth), Fix: "look for missing end tags"}
	case p.elements > maxElements:
		return &Error{At: at, Problem: fmt.Sprintf("more than %d elements", maxElements), Fix: "make the file smaller"}
	}
	attr, err := p.attributes(s, at, start.Attr)
	if err != nil {
		return err
	}
	if start.Name.Local == "include" && attr["href"] != "" {
		return p.include(s, at, attr["href"], parent)
	}
	var c content
	if err := p.content(s, &c); err != nil {
		return err
	}
	parent.children = append(parent.children, &Element{
		Name: start.Name.Local, Attr: attr, Text: c.text.String(), Children: c.children, File: at.File, Line: at.Line,
	})
	return nil
}

func (p *parser) attributes(s *stream, at Property, list []xml.Attr) (map[string]string, error) {
	if len(list) == 0 {
		return nil, nil
	}
	attr := make(map[string]string, len(list))
	for _, a := range list {
		var value content
		if err := p.text(s, at, a.Value, &value); err != nil {
			return nil, err
		}
		attr[a.Name.Local] = value.text.String()
	}
	return attr, nil
}

// inside runs read while the named file or entity is open, and refuses an inclusion that loops or expands without bound.
func (p *parser) inside(at Property, name string, read func() error) error {
	p.inclusions++
	switch {
	case slices.Contains(p.open, name):
		return &Error{At: at, Problem: name + " includes itself", Fix: "break the loop"}
	case p.inclusions > maxInclusions || len(p.open) >= maxDepth:
		fix := fmt.Sprintf("use at most %d, nested at most %d deep", maxInclusions, maxDepth)
		return &Error{At: at, Problem: "too many includes and entities", Fix: fix}
	}
	p.open = append(p.open, name)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	return read()
}

// syntaxError explains an error in the token that starts at start.
func (s *stream) syntaxError(start Property, err error) error {
	at := s.here()
	cause := strings.TrimPrefix(err.Error(), "xml: ")
	fix := "correct it here or just above"
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = syntax.Msg
	}
	switch {
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "charset"), strings.Contains(cause, "U+0000"):
		fix = "save the file as UTF-8, or name its encoding in the <?xml ...?> line"
	case strings.Contains(cause, "entity"):
		fix = "write & as &amp;"
	case strings.Contains(cause, "EOF") && s.declaring:
		at = start
		cause = "the <?xml declaration is never closed"
		fix = "end it with ?>"
	case strings.Contains(cause, "EOF"):
		at = start
		fix = "the file is cut short, or a tag or comment is never closed"
	}
	return &Error{At: at, Problem: fmt.Sprintf("broken XML: %.200s", cause), Fix: fix}
}
