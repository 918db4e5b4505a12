package yarn_test

import (
	"os"
	"regexp"
	"testing"
)

func TestTheGlossaryNamesWhatIsDeclared(t *testing.T) {
	page, err := os.ReadFile("../../docs/glossary.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)\\| `(\\w+)` \\| `(\\S+\\.go)` \\|$").FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		t.Fatal("the glossary has no rows")
	}
	for _, row := range rows {
		name, file := row[1], row[2]
		source, err := os.ReadFile("../" + file)
		declaration := regexp.MustCompile(`(?m)^(type|var|func( \(.*?\))?) ` + name + `\b`)
		if err != nil {
			t.Errorf("docs/glossary.md: %v", err)
		} else if !declaration.Match(source) {
			t.Errorf("docs/glossary.md: %s does not declare %s", file, name)
		}
	}
}
