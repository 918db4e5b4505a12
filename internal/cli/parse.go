package cli

import (
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// An operandRule says which words a command takes besides its flags.
type operandRule int

const (
	noOperands       operandRule = iota
	oneOperand                   // at most one, which flags may follow, as in `why APP --json`
	trailingOperands             // the first operand ends the flags, as in `run -n 2 ls -l`
)

// A parser reads the words of a command line against the command's options.
//
// Every command takes `-flag value`, `--flag=value` and -Dkey=value. Beyond that, Heddle's own commands follow Go's
// conventions: the word after a flag is its value whatever it looks like, a switch may be written --json=false, and --
// ends the flags. Hadoop's commands follow Apache Commons CLI, which parses them in Hadoop: a flag may take several
// values, which end at the next flag.
type parser struct {
	cmd  command
	args []string // the words that have not been read
	line *commandLine
}

func (cmd command) parse(args []string) (*commandLine, error) {
	p := &parser{cmd: cmd, args: args, line: &commandLine{command: cmd.name, given: map[string][]string{}}}
	for len(p.args) > 0 {
		var err error
		switch {
		case cmd.hadoop != nil:
			err = p.readFlag()
		case p.line.has(helpFlag): // nothing that follows a request for help is a mistake
			return p.line, nil
		case p.args[0] == "--" || p.args[0] == "-" || !strings.HasPrefix(p.args[0], "-"):
			err = p.readOperands()
		default:
			err = p.readFlag()
		}
		if err != nil {
			return nil, err
		}
	}
	return p.line, nil
}

func (p *parser) next() string {
	word := p.args[0]
	p.args = p.args[1:]
	return word
}

func (p *parser) readOperands() error {
	if p.args[0] == "--" {
		p.next()
	}
	switch {
	case len(p.args) == 0:
	case p.cmd.operands == trailingOperands:
		p.line.operands = p.args
		p.args = nil
	case p.cmd.operands == oneOperand && len(p.line.operands) == 0:
		p.line.operands = []string{p.next()}
	default:
		return usagef("unexpected argument %q", p.args[0])
	}
	return nil
}

// readFlag reads one flag with its values.
func (p *parser) readFlag() error {
	o, values, err := p.splitFlag(p.next())
	if err != nil {
		return err
	}
	least, most := o.arity()
	for len(values) < most && p.atValue(len(values) < least) {
		values = append(values, p.next())
	}
	if p.cmd.hadoop == nil && most == 0 && len(values) == 1 {
		return p.setSwitch(o, values[0])
	}
	if len(values) < least || len(values) > most {
		return p.mistakef("write it as %s", strings.TrimSpace(o.name+" "+o.values))
	}
	return p.setValues(o, values)
}

// splitFlag returns the option that a word names, and the value that is part of the word, if there is one.
func (p *parser) splitFlag(word string) (o option, values []string, err error) {
	name, value, joined := strings.Cut(word, "=")
	if o, found := p.cmd.findOption(name); found {
		if joined {
			values = []string{value}
		}
		return o, values, nil
	}
	// A flag of one letter may touch its value: -Dkey=value, and in Hadoop's commands a number, as in -g60.
	if len(word) > 2 && (word[:2] == overrideOption.name || p.cmd.hadoop != nil && isDigit(word[2])) {
		if o, found := p.cmd.findOption(word[:2]); found {
			return o, []string{word[2:]}, nil
		}
	}
	return option{}, nil, p.unknownFlag(name)
}

// atValue reports whether the next word is a value of the flag that is being read, and not the next flag.
func (p *parser) atValue(required bool) bool {
	if len(p.args) == 0 {
		return false
	}
	if p.cmd.hadoop == nil {
		return true
	}
	word := p.args[0]
	if _, isFlag := p.cmd.findOption(word); isFlag {
		return false
	}
	return required || len(word) < 2 || word[0] != '-' || isDigit(word[1]) // a number may be negative
}

func (p *parser) setSwitch(o option, value string) error {
	on, err := strconv.ParseBool(value)
	switch {
	case err != nil:
		return usagef("%s %q: give true or false, or the flag alone", o.name, value)
	case on:
		p.line.given[o.name] = nil
	default:
		delete(p.line.given, o.name)
	}
	return nil
}

func (p *parser) setValues(o option, values []string) error {
	if p.cmd.hadoop != nil {
		values = each(values, unquoted)
	}
	if o.check != nil {
		for _, value := range values {
			if err := o.check(value); err != nil {
				return p.mistakef("%s %q: %w", o.name, value, err)
			}
		}
	}
	if o.repeats || p.cmd.hadoop != nil {
		values = append(p.line.given[o.name], values...)
	}
	p.line.given[o.name] = values
	return nil
}

func (p *parser) unknownFlag(word string) error {
	if !strings.HasPrefix(word, "-") {
		return p.mistakef("unexpected argument %q", word)
	}
	hint := ""
	if nearest := conf.Nearest(word, each(p.cmd.listedOptions(), func(o option) string { return o.name })); nearest != "" {
		hint = "; did you mean " + nearest + "?"
	}
	err := usagef("%q is not a flag%s", word, hint)
	if p.cmd.hadoop == nil {
		return err
	}
	for feature, flags := range p.cmd.hadoop.unsupported {
		if p.cmd.isOneOf(word, flags) {
			return returnedf("%s is not supported: Heddle does not have %s", word, feature)
		}
	}
	return statusError{err, p.cmd.hadoop.unknownStatus}
}

// mistakef makes a usage error that has the exit status which the command gives to one.
func (p *parser) mistakef(format string, args ...any) error {
	if p.cmd.hadoop != nil {
		return misusef(format, args...)
	}
	return usagef(format, args...)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// unquoted drops a pair of double quotes that a script has left around a value, as Commons CLI does.
func unquoted(word string) string {
	if strings.Count(word, `"`) == 2 && strings.HasPrefix(word, `"`) && strings.HasSuffix(word, `"`) {
		return word[1 : len(word)-1]
	}
	return word
}
