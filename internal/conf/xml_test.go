package conf

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func include(href string) string { return fmt.Sprintf(`<xi:include href=%q/>`, href) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for label, enc := range map[string]encoding.Encoding{
		"utf8":     unicode.UTF8,
		"UTF-8":    unicode.UTF8BOM,
		"UTF-16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"utf-8":    unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), // saved as "Unicode", with the old declaration
		"GBK":      simplifiedchinese.GBK,
	} {
		t.Run(label, func(t *testing.T) {
			text := `<?xml version="1.0" encoding="` + label + `"?><?xml-stylesheet href="c.xsl"?>` +
				site("<!-- 注释 -->", prop("k", "队<!-- -->列\n<![CDATA[<&>]]>"))
			saved, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			must(t, err)
			wantProperties(t, load(t, files{"yarn-site.xml": saved}), "k=队列\n<&>@yarn-site.xml:3")
		})
	}
}

func TestIncludes(t *testing.T) {
	c := load(t, files{
		"yarn-site.xml": site(prop("a", "early"), prop("c", "early"),
			`<xi:include href="sub/a.xml"><xi:fallback>`+prop("unused", "1")+include("absent.xml")+`</xi:fallback></xi:include>`,
			`<xi:include href="absent.xml"><xi:fallback>`+prop("fell", "1")+`</xi:fallback></xi:include>`,
			prop("c", "late")),
		"sub/a.xml": site(prop("a", "1"), include("b.xml"), include("file:top.xml")),
		"sub/b.xml": prop("b", "1"),
		"top.xml":   site(prop("top", "1")),
	})
	wantProperties(t, c, "a=1@sub/a.xml:2 b=1@sub/b.xml:1 c=late@yarn-site.xml:6 fell=1@yarn-site.xml:5 top=1@top.xml:2")
}

func TestEntities(t *testing.T) {
	c := load(t, files{
		"yarn-site.xml": `<!DOCTYPE configuration [<!ENTITY host "rm"><!ENTITY url '&host;:80&amp;'><!ENTITY more SYSTEM "more.xml">]>` +
			site(prop("a", "&url;&#33;"), final("b", "&host;"), "&more;"),
		"more.xml": prop("c", "&host;") + "\n" + prop("d", "1"),
	})
	wantProperties(t, c, "a=rm:80&!@yarn-site.xml:2 b=rm@yarn-site.xml:3 c=rm@more.xml:1 d=1@more.xml:2")
}

// entityBomb is a file in which the text appears a billion times.
func entityBomb(text string) string {
	doctype := `<!DOCTYPE c [<!ENTITY e0 "` + text + `">`
	for i := range 9 {
		doctype += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	return doctype + "]><c>&e9;</c>"
}

var brokenFiles = []struct{ text, want string }{
	{" \n", "f.xml:1: no XML element"},
	{site("<property>", "<name>a</value>"), "f.xml:3: broken XML: element <name> closed by </value>"},
	{site(prop("a", "x?a=1&b=2")), "f.xml:2: broken XML: invalid character entity &b (no semicolon); write & as &amp;"},
	{"<configuration>\n<!-- \n\n", "f.xml:2: broken XML: unexpected EOF; the file is cut short"},
	{"<?xml version=\"1.0\">\n<a/>", "f.xml:1: broken XML: the <?xml declaration is never closed; end it with ?>"},
	{"\ufeff<?xml ", "f.xml:1: broken XML: the <?xml declaration is never closed; end it with ?>"},
	{"\xff\xfe<\x00?\x00x\x00m\x00l\x00 \x00", "f.xml:1: broken XML: the <?xml declaration is never closed; end it with ?>"}, // UTF-16
	{"<?xml version=\"1.0\"?><a", "f.xml:1: broken XML: unexpected EOF"},
	{site(prop("a", "caf\xe9")), "f.xml:2: broken XML: invalid UTF-8; save the file as UTF-8"},
	{`<?xml version="1.0" encoding="nope"?><a/>`, `unsupported charset: "nope"`},
	{"<configuration/>\n" + prop("a", "1"), "f.xml:2: <property> comes after the end of <configuration>"},
	{site(include("absent.xml")), `f.xml:2: the included file "absent.xml" does not exist`},
	{site(include("http://conf.invalid/a.xml")), "is not a local file"},
	{site(include("f.xml")), "f.xml:2: f.xml includes itself"},
	{`<!DOCTYPE c [<!ENTITY a "&b;"><!ENTITY b "&a;">]><c>&a;</c>`, "&a; includes itself"},
	{`<!DOCTYPE c [<!ENTITY a SYSTEM "absent">]><c>&a;</c>`, `"absent" does not exist`},
	{entityBomb("x"), "too many includes and entities"},
	{strings.Repeat("<a>", 1000), "nested more than 200 deep"},
}

func TestBrokenFiles(t *testing.T) {
	for _, tc := range brokenFiles {
		enter(t, files{"f.xml": tc.text})
		_, err := ReadXML("f.xml")
		wantError(t, err, tc.want)
	}
	_, err := ReadXML(".")
	wantError(t, err, "not a regular file")
}

func TestSizeLimit(t *testing.T) {
	enter(t, files{"big.xml": "", "bomb.xml": entityBomb(strings.Repeat("x", 1000))})
	must(t, os.Truncate("big.xml", maxBytes+1))
	_, err := ReadXML("big.xml")
	wantError(t, err, "big.xml: more than 32 MiB")

	nearlyFull := parser{bytes: maxBytes - 100_000}
	_, err = nearlyFull.document("bomb.xml")
	wantError(t, err, "bomb.xml:1: more than 32 MiB")
}

// FuzzParse reads a file, and another that it may include. To keep the fuzzer from the machine's own files, the only
// way to name one is by the shorthands @ and ^.
func FuzzParse(f *testing.F) {
	f.Add(`<!DOCTYPE c [<!ENTITY e "${b}">]>`+site(prop("yarn.a", "&e;"), final("b", "${env.X:-${yarn.a}}")), "")
	f.Add("\xff\xfe<\x00a\x00/\x00>\x00", "")
	f.Add(site(`<xi:include @><xi:fallback/></xi:include>`, prop("a", "${b}${b}")), site(prop("b", "${c}"), prop("c", "${a}")))
	f.Add(`<!DOCTYPE c [<!ENTITY e ^>]>`+site("&e;"), prop("a", "&e;")+`<include @/>`)
	dir, shorthands := f.TempDir(), strings.NewReplacer("@", `href="other.xml"`, "^", `SYSTEM "other.xml"`)
	f.Fuzz(func(t *testing.T, text, other string) {
		p := parser{dir: dir, inclusions: maxInclusions - 100}
		if plain := strings.ReplaceAll(text+other, "\x00", ""); strings.Contains(plain, "href") || strings.Contains(plain, "SYSTEM") {
			t.Skip("would read the machine's files")
		}
		if strings.ContainsAny(text, "@^") {
			must(t, os.WriteFile(dir+"/other.xml", []byte(shorthands.Replace(other)), 0o600))
		}
		var top content
		if err := p.content(newStream(dir+"/f.xml", []byte(shorthands.Replace(text))), &top); err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.At.Line < 1 {
				t.Fatalf("an error without a line: %v", err)
			}
			return
		}
		c := sources{}.build(appendProperties(nil, &Element{Children: top.children}), new(usage))
		_, _ = Audit(c, Both)
		for _, p := range c.Prefix("") {
			if p.Name == "" || p.Name != strings.TrimSpace(p.Name) || p.Line < 1 {
				t.Fatalf("bad property %+v", p)
			}
			c.Reader().Float(p.Name, 0, 0, 1)
		}
	})
}
