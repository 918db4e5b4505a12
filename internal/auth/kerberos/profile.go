package kerberos

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"heddle/internal/bom"
	"heddle/internal/keystore"
)

// maxIncludes bounds the files of one configuration, which may include each other.
const maxIncludes = 256

// A profile holds the relations of krb5.conf and the files that it includes. A relation may be given many times.
type profile struct {
	values map[string][]profileValue // by the section, any subsections and the name, joined by profileKey
	files  int
}

type profileValue struct{ text, location string }

func profileKey(names ...string) string { return strings.Join(names, "\n") }

// first returns the value that counts for a relation that takes one.
func (p *profile) first(names ...string) profileValue {
	if values := p.values[profileKey(names...)]; len(values) > 0 {
		return values[0]
	}
	return profileValue{}
}

func (p *profile) readFile(path string) error {
	p.files++
	if p.files > maxIncludes {
		return fmt.Errorf("%s: over %d files are included; look for files that include each other", path, maxIncludes)
	}
	if path == os.DevNull {
		return nil
	}
	data, err := keystore.ReadFile(path)
	if err != nil {
		return err
	}
	data, err = io.ReadAll(bom.NewReader(bytes.NewReader(data)))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return p.parse(path, string(data), p.include)
}

func (p *profile) include(directive, path string) error {
	if directive == "include" {
		return p.readFile(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	included := regexp.MustCompile(`^[\w-]+$|^[^.].*\.conf$`) // MIT's rule, which leaves out editors' and packagers' backups
	for _, entry := range entries {
		if entry.IsDir() || !included.MatchString(entry.Name()) {
			continue
		}
		if err := p.readFile(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (p *profile) parse(path, text string, include func(directive, path string) error) error {
	const maxDepth = 16
	var open []string // the section, and the subsections that are open in it
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		braceFollows := i+1 < len(lines) && strings.TrimSpace(lines[i+1]) == "{"
		line = strings.TrimSpace(line)
		location := fmt.Sprintf("%s:%d", path, i+1)
		name, value, isRelation := strings.Cut(line, "=")
		name = strings.TrimRight(name, "* \t")
		value = strings.TrimSpace(value)
		directive, argument, _ := strings.Cut(strings.Replace(line, "\t", " ", 1), " ")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';' || line == "{":
		case !isRelation && (directive == "include" || directive == "includedir"):
			if err := include(directive, strings.TrimSpace(argument)); err != nil {
				return fmt.Errorf("%s: %w", location, err)
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			open = []string{strings.TrimSpace(section)}
		case open == nil: // as in MIT's parser, text before the first section is a comment
		case line[0] == '}':
			open = open[:max(len(open)-1, 1)]
		case !isRelation:
			return fmt.Errorf("%s: %.60q is not a setting; write name = value", location, line)
		case len(open) > maxDepth:
			return fmt.Errorf("%s: over %d braces are open; close them", location, maxDepth)
		case strings.HasPrefix(value, "{") && !strings.Contains(value, "}"), value == "" && braceFollows:
			open = append(open, name)
		default:
			key := profileKey(profileKey(open...), name)
			p.values[key] = append(p.values[key], profileValue{cleanValue(value), location})
		}
	}
	return nil
}

func cleanValue(value string) string {
	for _, comment := range []string{" #", "\t#", " ;", "\t;"} {
		value, _, _ = strings.Cut(value, comment)
	}
	return strings.Trim(value, "\" \t")
}
