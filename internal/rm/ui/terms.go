package ui

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A term is one part of a search text: a word or a quoted phrase, with the field that it is for, as in user:ann.
type term struct{ field, value string }

// maxTerms bounds the work of matching one row.
const maxTerms = 20

// Phones and word processors type curly quotes. A quote that is not closed runs to the end.
var (
	termValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:["“”]((?:\\.|[^"“”])*)["“”]?|['‘]([^'’]*)['’]?|([^\s\p{Z}]+))`)
	})
	quoter = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, `“`, `\“`, `”`, `\”`)
	})
	unquoter = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\“`, `“`, `\”`, `”`)
	})
)

// parseTerms splits a search text. One of the fields, in any case, may be followed by ":" or "=", and by blanks.
// With any other name before it, a colon is part of a word.
func parseTerms(text string, fields ...string) (terms []term) {
	for len(terms) < maxTerms {
		var t term
		text = strings.TrimSpace(text)
		if end := strings.IndexAny(text, ":="); end > 0 && slices.Contains(fields, strings.ToLower(text[:end])) {
			t.field = strings.ToLower(text[:end])
			text = strings.TrimSpace(text[end+1:])
		}
		match := termValue().FindStringSubmatch(text)
		if match == nil {
			break
		}
		text = text[len(match[0]):]
		t.value = unquoter().Replace(match[1]) + match[2] + match[3]
		if t.value != "" {
			terms = append(terms, t)
		}
	}
	return terms
}

// String is the text that parseTerms reads as this term, which must have a field.
func (t term) String() string {
	if match := termValue().FindStringSubmatch(t.value); match != nil && match[3] == t.value {
		return t.field + ":" + t.value
	}
	return t.field + `:"` + quoter().Replace(t.value) + `"`
}

// matchTerms reports whether every term without a field holds, and for each field, one of its terms.
func matchTerms(terms []term, holds func(term) bool) bool {
	for _, t := range terms {
		alternativeHolds := func(other term) bool { return other != t && other.field == t.field && holds(other) }
		if !holds(t) && (t.field == "" || !slices.ContainsFunc(terms, alternativeHolds)) {
			return false
		}
	}
	return true
}

// containsFold reports whether any of the texts has a part, in any case.
func containsFold(part string, texts ...string) bool {
	part = strings.ToLower(part)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), part) })
}
