package cli

import "flag"

// oneOperand returns the command's only operand, or "" if it has none. Flags may follow it, as in `why APP --json`.
func oneOperand(flags *flag.FlagSet, operands []string) (string, error) {
	if len(operands) == 0 {
		return "", nil
	}
	if err := parseFlags(flags, operands[1:]); err != nil {
		return "", err
	}
	if flags.NArg() > 0 {
		return "", usagef("unexpected argument %q", flags.Arg(0))
	}
	return operands[0], nil
}
