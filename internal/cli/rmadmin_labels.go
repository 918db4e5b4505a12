package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

var labelOptions = []option{
	{
		name:   "-addToClusterNodeLabels",
		values: "LABEL,...",
		usage:  "add labels; 'spot(exclusive=false)' adds a non-exclusive one",
		verb:   changeLabels(parseNewLabels),
	},
	{
		name:   "-removeFromClusterNodeLabels",
		values: "LABEL,...",
		usage:  "remove labels, also from their nodes",
		verb:   changeLabels(parseRemovedLabels),
	},
	{
		name:   "-replaceLabelsOnNode",
		values: "[HOST[:PORT]=LABEL...]",
		usage:  "give nodes a label, or none with HOST=",
		verb:   changeLabels(parseNodeLabels),
		takes:  []string{"-failOnUnknownNodes"},
	},
	{
		name:   "-failOnUnknownNodes",
		values: "[HOST[:PORT]=LABEL...]",
		usage:  "with -replaceLabelsOnNode: change nothing if a node has never registered",
	},
}

func changeLabels(parse func(text string) (yarn.LabelChange, error)) action {
	return func(ctx context.Context, c *commandLine) error {
		// Hadoop's usage puts -failOnUnknownNodes before the nodes, and its parser wants it after them. We take both.
		change, err := parse(strings.Join(append(c.given[c.verb], c.given["-failOnUnknownNodes"]...), " "))
		if err != nil {
			return usageError{err}
		}
		change.OnlyKnown = c.has("-failOnUnknownNodes")
		return asAdmin(func(ctx context.Context, a admin) error {
			if err := a.client.ChangeLabels(ctx, change); err != nil {
				return err
			}
			return a.done()
		})(ctx, c)
	}
}

var errNoLabels = errors.New("no label is given")

// parseNewLabels reads "gpu,spot(exclusive=false)". Hadoop: YarnClientUtils.buildNodeLabelsFromStr.
func parseNewLabels(text string) (change yarn.LabelChange, err error) {
	for _, item := range conf.SplitList(text) {
		name, rest, _ := strings.Cut(item, "(")
		label := yarn.Label{Name: strings.TrimSpace(name)}
		switch strings.Join(strings.Fields(item[len(name):]), "") {
		case "", "()", "(exclusive=true)":
			label.Exclusive = true
		case "(exclusive=false)":
		default:
			return change, fmt.Errorf("%q is not understood after %s; write (exclusive=true) or (exclusive=false)", "("+rest, label.Name)
		}
		change.Add = append(change.Add, label)
	}
	if len(change.Add) == 0 {
		return change, errNoLabels
	}
	return change, nil
}

func parseRemovedLabels(text string) (yarn.LabelChange, error) {
	if names := conf.SplitList(text); len(names) > 0 {
		return yarn.LabelChange{Remove: names}, nil
	}
	return yarn.LabelChange{}, errNoLabels
}

// parseNodeLabels reads "a=gpu b:8041=spot c=", and the older "a,gpu". Hadoop: RMAdminCLI.buildNodeLabelsMapFromStr.
func parseNodeLabels(text string) (change yarn.LabelChange, err error) {
	words, err := nodeWords(text)
	if err != nil {
		return change, err
	}
	for _, word := range words {
		node, rest, found := strings.Cut(word, "=")
		if !found {
			node, rest, _ = strings.Cut(word, ",")
		}
		entry := yarn.NodeLabel{}
		entry.Node, err = yarn.ParseHostOrNode(node)
		if err != nil {
			return change, err
		}
		labels := slices.Compact(conf.SplitList(rest))
		if len(labels) > 1 {
			return change, fmt.Errorf("%d labels are given for %s; a node can have only one", len(labels), node)
		}
		entry.Label = strings.Join(labels, "")
		change.Replace = append(change.Replace, entry)
	}
	if len(change.Replace) == 0 {
		return change, errors.New("no node is given; write HOST=LABEL, or HOST:PORT=LABEL")
	}
	return change, nil
}

// nodeWords splits a list of nodes, and drops its comments. The text is often "$(cat FILE)", so it may start with a byte-order mark.
// UTF-16 cannot be read, because the shell has dropped its NUL bytes.
func nodeWords(text string) (words []string, err error) {
	if first, size := utf8.DecodeRuneInString(text); first == utf8.RuneError && size == 1 {
		return nil, errors.New("the list of nodes is not UTF-8 text; save its file as UTF-8")
	}
	decoded, err := bom.Decode([]byte(text), encoding.Nop)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(decoded)) {
		words = append(words, uncommented(line)...)
	}
	return words, nil
}

// uncommented returns a line's words without its comments. As in Hadoop, a # directly before HOST=LABEL comments out that
// entry alone. Any other # comments out the rest of the line.
func uncommented(line string) (words []string) {
	for word := range strings.FieldsSeq(line) {
		before, after, marked := strings.Cut(word, "#")
		if before != "" {
			words = append(words, before)
		}
		if marked && (before != "" || !strings.Contains(after, "=")) {
			break
		}
	}
	return words
}
