// Package unixuser looks up the users of this machine. It asks id(1), because in a static binary os/user reads only /etc/passwd
// and /etc/group, and would miss the users of SSSD, LDAP or NIS.
package unixuser

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"heddle/internal/subprocess"
)

// MaxName is the length of the longest name that is looked up. No system has longer ones.
const MaxName = 256

const timeout = 10 * time.Second

// ErrUnknown says that no user has the name.
var ErrUnknown = errors.New("no such user")

// An Account is what the system knows of a user.
type Account struct {
	Name       string // a directory server may ignore case or know aliases, so it can differ from the name that was asked for
	UID, GID   uint32
	Groups     []uint32
	GroupNames []string // of the groups that have one, with the primary group first
}

// LookUp may wait for a directory server.
func LookUp(name string) (Account, error) {
	if name == "" || len(name) > MaxName || strings.ContainsAny(name, "\x00:") {
		return Account{}, ErrUnknown
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	output, err := subprocess.Command{Path: "id", Args: []string{"--", name}, Env: append(os.Environ(), "LC_ALL=C")}.Output(ctx)
	exit, hasEnded := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return Account{}, fmt.Errorf("`id` has not answered in %v; check this machine's directory server", timeout)
	case err != nil && (!hasEnded || !exit.Exited()): // id also fails if only a group has no name
		return Account{}, fmt.Errorf("cannot look up its account: %w", err)
	}
	return parseID(name, string(output))
}

var (
	idLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^uid=(\d+)\((.*?)\) gid=(\d+)(?:\((.*?)\))?(?: groups=(.*))?(?:\n|$)`)
	})
	// idGroup matches one group of the list. SELinux's context= may follow the last.
	idGroup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)(?:\((.*?)\))?(?:,|$| \w+=)`) })
)

// parseID reads "uid=1(ann) gid=2(staff) groups=2(staff),3(domain users),4". That form, unlike the one of id -Gn, keeps a name
// with a space in one piece.
func parseID(name, output string) (Account, error) {
	match := idLine().FindStringSubmatch(output)
	if match == nil {
		return Account{}, ErrUnknown
	}
	if strings.Trim(name, "+ \t0123456789") == "" && match[2] != name {
		return Account{}, ErrUnknown // id took the name for somebody else's number
	}
	numbers := []string{match[1], match[3]}
	names := []string{match[4]}
	for groups := match[5]; idGroup().MatchString(groups); {
		group := idGroup().FindStringSubmatch(groups)
		numbers = append(numbers, group[1])
		if !slices.Contains(names, group[2]) {
			names = append(names, group[2])
		}
		groups = groups[len(group[0]):]
	}
	ids := make([]uint32, len(numbers))
	for i, number := range numbers {
		id, err := strconv.ParseUint(number, 10, 32)
		if err != nil || id == math.MaxUint32 { // to the kernel, that means "no change"
			return Account{}, fmt.Errorf("its account has the ID %.20s, which is not valid", number)
		}
		ids[i] = uint32(id)
	}
	names = slices.DeleteFunc(names, func(group string) bool { return group == "" })
	return Account{Name: match[2], UID: ids[0], GID: ids[1], Groups: ids[2:], GroupNames: names}, nil
}
