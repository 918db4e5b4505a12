package conf

import (
	"encoding/xml"
	"os"

	"golang.org/x/net/html/charset"
)

// An Element is an XML element and the place where it starts.
type Element struct {
	Name     string            // without its namespace
	Attr     map[string]string // likewise
	Text     string            // the text directly inside, untrimmed
	Children []*Element
	File     string
	Line     int
}

// ReadXML returns the root element of an XML file.
func ReadXML(path string) (*Element, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	d := xml.NewDecoder(f)
	d.CharsetReader = charset.NewReaderLabel
	open := []*Element{{}}
	for {
		line, _ := d.InputPos()
		token, err := d.Token()
		if err != nil {
			return nil, &Error{At: Property{File: path, Line: line}, Problem: err.Error()}
		}
		top := open[len(open)-1]
		switch t := token.(type) {
		case xml.StartElement:
			e := &Element{Name: t.Name.Local, Attr: map[string]string{}, File: path, Line: line}
			for _, a := range t.Attr {
				e.Attr[a.Name.Local] = a.Value
			}
			top.Children, open = append(top.Children, e), append(open, e)
		case xml.CharData:
			top.Text += string(t)
		case xml.EndElement:
			if open = open[:len(open)-1]; len(open) == 1 {
				return top, nil
			}
		}
	}
}
