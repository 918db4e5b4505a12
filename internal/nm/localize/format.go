package localize

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// A format is one way to unpack an archive. It has one of the two functions.
type format struct {
	name       string // the same bytes in a format of the same name give the same tree
	fromStream func(*unpacking, io.Reader) error
	fromFile   func(*unpacking, *os.File) error // for an archive that is read out of order
}

// formatOf returns nil for a resource that is simply copied. The format follows from the suffix of the source's name, never
// the link's.
func formatOf(r yarn.LocalResource, name string) (*format, error) {
	lower := strings.ToLower(name)
	switch suffix := filepath.Ext(lower); {
	case r.Type != yarn.ResourceArchive && r.Type != yarn.ResourcePattern:
		return nil, nil
	case suffix == ".jar" && r.Type == yarn.ResourcePattern:
		return patternFormat(r.Pattern, name)
	case suffix == ".jar":
		return &format{name: "jar", fromFile: func(out *unpacking, jar *os.File) error { return out.unjar(jar, nil) }}, nil
	case suffix == ".zip":
		return &format{name: "zip", fromFile: (*unpacking).unzip}, nil
	case suffix == ".tar":
		return &format{name: "tar", fromStream: (*unpacking).untar}, nil
	case suffix == ".tgz" || strings.HasSuffix(lower, ".tar.gz"):
		return &format{name: "tar.gz", fromStream: (*unpacking).untarGzip}, nil
	}
	return nil, nil
}

// patternFormat is that of a PATTERN resource: the entries that match the pattern, and the jar itself beside them.
func patternFormat(pattern, name string) (*format, error) {
	var only *regexp.Regexp
	if pattern != "" {
		var err error
		only, err = regexp.Compile("^(?:" + pattern + ")$")
		if err != nil {
			return nil, fmt.Errorf("its pattern %q is not usable: %w", pattern, err)
		}
	}
	unpack := func(out *unpacking, jar *os.File) error {
		if startsWithEntry(jar) { // if a launcher script comes first, Hadoop unpacks no entries, but still saves the jar
			if err := out.unjar(jar, only); err != nil {
				return err
			}
		}
		return out.file(name, fromStart(jar), time.Time{}, false)
	}
	return &format{name: fmt.Sprintf("pattern %q of %q", pattern, name), fromFile: unpack}, nil
}
