package ui

import (
	"bytes"
	"html/template"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file turns what a program wrote for a terminal into HTML. Colours and weights become classes of log.css. Every other escape
// sequence is dropped, so a log can neither hide its own text nor add a link.

const escape = 0x1b

// A textStyle is what the sequences of Select Graphic Rendition (ECMA-48) have set.
type textStyle struct {
	colour, background uint8 // 1 to 16 for the terminal's colours 0 to 15; 0 for the default
	effects            uint8 // bit n is set by the code n: bold, faint, italic, underline
}

func (s textStyle) classes() string {
	var names []string
	if s.colour > 0 {
		names = append(names, "f"+strconv.Itoa(int(s.colour-1)))
	}
	if s.background > 0 {
		names = append(names, "b"+strconv.Itoa(int(s.background-1)%8))
	}
	for code := 1; code <= 4; code++ {
		if s.effects&(1<<code) != 0 {
			names = append(names, "s"+strconv.Itoa(code))
		}
	}
	return strings.Join(names, " ")
}

// apply takes the parameters of one sequence, such as "1;31".
func (s *textStyle) apply(parameters []byte) {
	var codes []int
	for field := range strings.SplitSeq(string(parameters), ";") {
		parts := strings.Split(field, ":")
		if len(parts) == 6 { // 38:2:space:red:green:blue
			parts = append(parts[:2], parts[3:]...)
		} else if parts[0] != "38" && parts[0] != "48" {
			parts = parts[:1]
		}
		for _, part := range parts {
			code, _ := strconv.Atoi(part) // an empty one is 0
			codes = append(codes, code)
		}
	}
	for len(codes) > 0 {
		code := codes[0]
		codes = codes[1:]
		switch {
		case code == 0:
			*s = textStyle{}
		case code <= 4:
			s.effects |= 1 << code
		case code == 22:
			s.effects &^= 1<<1 | 1<<2
		case code == 23, code == 24:
			s.effects &^= 1 << (code - 20)
		case code == 38:
			s.colour, codes = extendedColour(codes)
		case code == 48:
			s.background, codes = extendedColour(codes)
		case code == 39:
			s.colour = 0
		case code == 49:
			s.background = 0
		case code%10 >= 8:
		case code/10 == 3:
			s.colour = uint8(1 + code%10)
		case code/10 == 9:
			s.colour = uint8(9 + code%10)
		case code/10 == 4, code/10 == 10:
			s.background = uint8(1 + code%10)
		}
	}
}

// extendedColour reads "5;index" or "2;red;green;blue", and gives the nearest of the terminal's colours.
func extendedColour(codes []int) (colour uint8, rest []int) {
	const grey = 1 + 8
	nearest := func(red, green, blue int) uint8 {
		brightest := max(red, green, blue)
		var bits uint8
		for i, part := range []int{red, green, blue} {
			if 3*part >= 2*brightest {
				bits |= 1 << i
			}
		}
		if bits == 7 {
			return grey
		}
		return 1 + bits
	}
	switch {
	case len(codes) >= 4 && codes[0] == 2:
		return nearest(codes[1], codes[2], codes[3]), codes[4:]
	case len(codes) < 2 || codes[0] != 5:
		return 0, nil
	case codes[1] < 16:
		return uint8(1 + codes[1]), codes[2:]
	case codes[1] < 232:
		cube := codes[1] - 16
		return nearest(cube/36, cube/6%6, cube%6), codes[2:]
	}
	return grey, codes[2:]
}

// escapeLength measures the sequence with which text starts. It is not complete if the text ends first. A sequence that is
// malformed is only its first byte, so that no text is lost with it.
func escapeLength(text []byte) (n int, complete bool) {
	const longest = 2 << 10
	if len(text) < 2 {
		return len(text), false
	}
	if text[1] == ']' { // a title or a link, up to BEL or ESC \
		for i := 2; i < len(text); i++ {
			switch {
			case text[i] == '\a', text[i] == '\\' && text[i-1] == escape:
				return i + 1, true
			case text[i] == '\n', i == longest:
				return 1, true
			}
		}
		return len(text), false
	}
	i, lowestFinal := 1, byte('0')
	if text[1] == '[' {
		i, lowestFinal = 2, '@'
	}
	for ; i < len(text); i++ {
		switch {
		case text[i] < ' ', text[i] > '~', i == longest:
			return 1, true
		case text[i] >= lowestFinal:
			return i + 1, true
		}
	}
	return len(text), false
}

// A styleRun gives the style of a text from an index on.
type styleRun struct {
	from  int
	style textStyle
}

// stripEscapes appends text without its escape sequences to plain. If styled is not nil, it gets the parameters of each
// sequence that sets a style, with the length of plain at that point.
func stripEscapes(plain, text []byte, styled func(at int, parameters []byte)) []byte {
	for {
		i := bytes.IndexByte(text, escape)
		if i < 0 {
			return append(plain, text...)
		}
		plain = append(plain, text[:i]...)
		n, complete := escapeLength(text[i:])
		if !complete {
			n = 1
		}
		sequence := text[i : i+n]
		if styled != nil && n > 2 && sequence[1] == '[' && sequence[n-1] == 'm' && len(bytes.Trim(sequence[2:n-1], "0123456789;:")) == 0 {
			styled(len(plain), sequence[2:n-1])
		}
		text = text[i+n:]
	}
}

// foldCase turns letters to lower case in place. It leaves the few whose lower case has another length, so indexes hold.
func foldCase(text []byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c < utf8.RuneSelf {
			if c-'A' <= 'Z'-'A' {
				text[i] += 'a' - 'A'
			}
			continue
		}
		letter, size := utf8.DecodeRune(text[i:])
		if lower := unicode.ToLower(letter); lower != letter && utf8.RuneLen(lower) == size {
			utf8.EncodeRune(text[i:], lower)
		}
		i += size - 1
	}
	return text
}

// A logRenderer renders successive parts of a log, and carries the style from one to the next.
type logRenderer struct {
	style  textStyle
	marked string // the text to highlight, in any case
}

// skip takes the style from text that is not shown.
func (r *logRenderer) skip(text []byte) {
	stripEscapes(nil, text, func(_ int, parameters []byte) { r.style.apply(parameters) })
}

func (r *logRenderer) render(text []byte) template.HTML {
	runs := []styleRun{{0, r.style}}
	plain := stripEscapes(nil, text, func(at int, parameters []byte) {
		r.style.apply(parameters)
		runs = append(runs, styleRun{at, r.style})
	})
	runs = append(runs, styleRun{from: len(plain)})
	marks := marksIn(plain, r.marked)
	var out strings.Builder
	for i, run := range runs[:len(runs)-1] {
		end := runs[i+1].from
		classes := run.style.classes()
		if classes != "" && run.from < end {
			out.WriteString(`<span class="` + classes + `">`)
		}
		for from := run.from; from < end; {
			to := from + 1
			for to < end && marks[to] == marks[from] {
				to++
			}
			if marks[from] {
				out.WriteString("<mark>")
			}
			writeVisibly(&out, plain, from, to)
			if marks[from] {
				out.WriteString("</mark>")
			}
			from = to
		}
		if classes != "" && run.from < end {
			out.WriteString("</span>")
		}
	}
	return template.HTML(out.String())
}

// marksIn says for each byte whether it is part of the wanted text.
func marksIn(plain []byte, wanted string) []bool {
	marks := make([]bool, len(plain))
	if wanted == "" {
		return marks
	}
	folded := foldCase(bytes.Clone(plain))
	part := foldCase([]byte(wanted))
	for at := 0; ; {
		i := bytes.Index(folded[at:], part)
		if i < 0 {
			return marks
		}
		at += i
		for range part {
			marks[at] = true
			at++
		}
	}
}

// writeVisibly escapes a part of a text. A carriage return starts a new line, so each state of a progress bar is shown.
// Other control characters become their symbols.
func writeVisibly(out *strings.Builder, text []byte, from, to int) {
	const symbolOfNUL = '\u2400'
	for i, c := range string(text[from:to]) {
		next := from + i + 1
		switch {
		case c == '\r' && (next == len(text) || text[next] == '\n' || text[next] == '\r' || next > 1 && text[next-2] == '\n'):
		case c == '\r':
			out.WriteByte('\n')
		case c < ' ' && c != '\n' && c != '\t':
			out.WriteRune(symbolOfNUL + c)
		case c == '<':
			out.WriteString("&lt;")
		case c == '>':
			out.WriteString("&gt;")
		case c == '&':
			out.WriteString("&amp;")
		default:
			out.WriteRune(c)
		}
	}
}
