package conf

import (
	"encoding/xml"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// include reads the rest of an xi:include element, and adds to parent the root
// of the file that it names, or else what its fallback holds.
func (p *parser) include(s *stream, at Property, href string, parent *content) error {
	path, err := p.locate(at, href)
	if err != nil {
		return err
	}
	if path != "" {
		if err := s.Skip(); err != nil {
			return s.syntaxError(at, err)
		}
		return p.inside(at, path, func() error {
			root, err := p.document(path)
			parent.children = append(parent.children, root)
			return err
		})
	}
	var c content
	if err := p.content(s, &c); err != nil {
		return err
	}
	for _, child := range c.children {
		if child.Name == "fallback" {
			parent.children = append(parent.children, child.Children...)
			return nil
		}
	}
	return missing(at, href, "create it, or give the include an <xi:fallback/>")
}

func missing(at Property, href, fix string) error {
	return &Error{At: at, Problem: fmt.Sprintf("the included file %.200q does not exist", href), Fix: fix}
}

// locate returns the file that href names, or "" if there is none. Like Hadoop,
// it tries the class path before the directory of the including file.
func (p *parser) locate(at Property, href string) (string, error) {
	if p.sealed {
		return "", &Error{At: at, Problem: "a candidate file cannot include another", Fix: "paste it in; or install the file, and try that"}
	}
	if u, err := url.Parse(href); err == nil && u.Scheme == "file" {
		href = u.Path + u.Opaque
	} else if err == nil && u.Host != "" {
		return "", &Error{At: at, Problem: fmt.Sprintf("%.200q is not a local file", href), Fix: "copy it here and include it by its path"}
	}
	candidates := []string{href}
	if !filepath.IsAbs(href) {
		candidates = []string{filepath.Join(p.dir, href), filepath.Join(filepath.Dir(at.File), href)}
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			return path, nil
		}
	}
	return "", nil
}

// An entity is declared in a DOCTYPE, and stands for some text or for a file.
type entity struct{ text, href string }

// encoding/xml can replace an entity only by plain text, but an entity may hold
// elements and other entities. So each is replaced by its name between two of
// these marks, a Unicode noncharacter, for parser.text to resolve.
const entityMark = "\ufdd0"

var entityDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+(SYSTEM\s+)?("[^"]*"|'[^']*')`)
})

func (s *stream) declare(doctype string) {
	for _, m := range entityDeclaration().FindAllStringSubmatch(doctype, -1) {
		if s.entities == nil {
			s.entities = map[string]entity{}
			s.Entity = map[string]string{}
		}
		name := m[1]
		literal := m[3][1 : len(m[3])-1]
		if _, declared := s.entities[name]; declared {
			continue // in XML the first declaration wins
		}
		s.Entity[name] = entityMark + name + entityMark
		if m[2] == "" {
			s.entities[name] = entity{text: literal}
		} else {
			s.entities[name] = entity{href: literal}
		}
	}
}

// text adds character data to c, and reads the entities that are marked in it.
func (p *parser) text(s *stream, at Property, data string, c *content) error {
	for {
		plain, rest, marked := strings.Cut(data, entityMark)
		if !marked || s.entities == nil {
			c.text.WriteString(data)
			return nil
		}
		c.text.WriteString(plain)
		at.Line += strings.Count(plain, "\n")
		name, rest, _ := strings.Cut(rest, entityMark)
		if err := p.inside(at, "&"+name+";", func() error { return p.entity(s, at, s.entities[name], c) }); err != nil {
			return err
		}
		data = rest
	}
}

func (p *parser) entity(outer *stream, at Property, e entity, c *content) error {
	s, err := p.openEntity(at, e)
	if err != nil {
		return err
	}
	s.entities = outer.entities
	s.Entity = outer.Entity
	return p.content(s, c)
}

func (p *parser) openEntity(at Property, e entity) (*stream, error) {
	if e.href == "" {
		s := &stream{Decoder: xml.NewDecoder(strings.NewReader(e.text)), file: at.File, line: at.Line}
		return s, p.countBytes(at, int64(len(e.text)))
	}
	path, err := p.locate(at, e.href)
	if err != nil {
		return nil, err
	} else if path == "" {
		return nil, missing(at, e.href, "create it, or remove the entity")
	}
	data, err := p.read(path)
	return newStream(path, data), err
}
