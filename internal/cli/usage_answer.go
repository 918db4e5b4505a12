package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"heddle/internal/rm/usagereport"
)

// A usageAnswer reads the REST route's answer as it arrives, so that a report of any length takes little memory.
// The fields that come before the rows are set by the time of the first row, and the others after the last.
type usageAnswer struct {
	decoder *json.Decoder
	by      []usagereport.Key

	since, until, mergedUntil time.Time
	zone                      string
	restricted                bool
}

func newUsageAnswer(body io.Reader, by []usagereport.Key) *usageAnswer {
	return &usageAnswer{decoder: json.NewDecoder(body), by: by}
}

// encodedRows may be ranged over once.
func (a *usageAnswer) encodedRows() iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		if err := a.decode(func(row json.RawMessage) bool { return yield(row, nil) }); err != nil {
			yield(nil, fmt.Errorf("the report broke off, and is incomplete (%w); the ResourceManager's log may say why", err))
		}
	}
}

func (a *usageAnswer) decode(visit func(json.RawMessage) (more bool)) error {
	fields := map[any]any{"since": &a.since, "until": &a.until, "mergedUntil": &a.mergedUntil, "zone": &a.zone, "restricted": &a.restricted}
	err := a.expect(json.Delim('{'), "usage", json.Delim('{'))
	for err == nil && a.decoder.More() {
		var name json.Token
		name, err = a.decoder.Token()
		switch field, known := fields[name]; {
		case err != nil:
		case known:
			err = a.decoder.Decode(field)
		case name != "row":
			err = a.decoder.Decode(new(any))
		default:
			var more bool
			more, err = a.decodeRows(visit)
			if !more {
				return err
			}
		}
	}
	if err != nil {
		return err
	}
	return a.expect(json.Delim('}'), json.Delim('}'))
}

func (a *usageAnswer) decodeRows(visit func(json.RawMessage) bool) (more bool, err error) {
	if err := a.expect(json.Delim('[')); err != nil {
		return false, err
	}
	var row json.RawMessage
	for a.decoder.More() {
		if err := a.decoder.Decode(&row); err != nil || !visit(row) {
			return false, err
		}
	}
	return true, a.expect(json.Delim(']'))
}

func (a *usageAnswer) expect(tokens ...json.Token) error {
	for _, wanted := range tokens {
		token, err := a.decoder.Token()
		if err != nil {
			return err
		}
		if token != wanted {
			return fmt.Errorf("it has %.40v in place of %v", token, wanted)
		}
	}
	return nil
}

// rows is encodedRows, decoded. The keys have passed through escape.
func (a *usageAnswer) rows(escape func(string) string) iter.Seq2[*usagereport.Row, error] {
	return func(yield func(*usagereport.Row, error) bool) {
		row := usagereport.Row{Keys: make([]string, len(a.by))}
		fields := map[string]any{}
		for encoded, err := range a.encodedRows() {
			if err == nil {
				err = json.Unmarshal(encoded, &fields)
			}
			for i, key := range a.by {
				name, _ := fields[string(key)].(string)
				row.Keys[i] = escape(name)
			}
			for _, column := range usagereport.Columns {
				*column.Field(&row.Figures), _ = fields[column.Name].(float64)
			}
			if !yield(&row, err) || err != nil {
				return
			}
		}
	}
}

func (a *usageAnswer) describeRange() string {
	since := "the beginning"
	until := "now"
	if !a.since.IsZero() {
		since = a.since.Format(usagereport.MinuteLayout)
	}
	if !a.until.IsZero() {
		until = a.until.Format(usagereport.MinuteLayout)
	}
	return fmt.Sprintf("from %s to %s (%s)", since, until, oneLine(a.zone))
}

// notes say what the rows leave out.
func (a *usageAnswer) notes() (notes []string) {
	if a.restricted {
		notes = append(notes, usagereport.RestrictedNote)
	}
	if !a.mergedUntil.IsZero() {
		notes = append(notes, usagereport.MergedNote(a.mergedUntil))
	}
	return notes
}
