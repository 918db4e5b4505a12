package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"heddle/internal/yarn"
)

func printJSON(value any) error { return writeJSON(os.Stdout, value, "  ") }

// writeJSON also escapes the characters that JSON allows, but that could steer a terminal.
func writeJSON(w io.Writer, value any, indent string) error {
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetIndent("", indent)
	out.SetEscapeHTML(false)
	if err := out.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, escape(text.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// each converts a list. The result is never nil, so that JSON shows an empty one as [].
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// finite replaces NaN and infinity, which JSON cannot hold, with 0. Hadoop reports NaN for the capacities of an empty cluster.
func finite(n float32) float32 {
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		return 0
	}
	return n
}

// amounts converts a Resource for JSON, to a map by the name of each resource type.
func amounts(types yarn.ResourceTypes, r yarn.Resource) map[string]int64 {
	byName := map[string]int64{}
	for i := range types.Len() {
		byName[types.Name(i)] = r[i]
	}
	return byName
}
