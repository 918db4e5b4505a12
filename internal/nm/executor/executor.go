// Package executor decides which Unix user an application's containers run as, and acts with that user's rights. It is
// the only package that uses the node's privileges, which are root or three capabilities. Hadoop: ContainerExecutor,
// LinuxContainerExecutor and the setuid program container-executor.
//
// The privileges serve four things:
//
//   - [User.Do] gives one thread the user's rights on files, and no capability. All that the node does in a user's
//     directories happens there, so a link that the user has made leads only where the user could go.
//   - [User.Kill] sends a signal as the user, so a wrong pid cannot hit anyone else's process.
//   - [User.Start] starts a process as the user, through the spawner.
//   - [User.MakeDir] gives the user a new, empty directory inside one of the node's.
//
// A thread of the node never takes a user's real or saved ID, so that user can neither signal nor trace it.
//
// A nil *User is the node's own user. Its methods need no privilege, and do the plain thing.
package executor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"heddle/internal/auth/unixuser"
	"heddle/internal/ttlcache"
)

const (
	cachedAccounts = 10_000
	// failureTTL is short, since a failed look-up fails containers, and an operator may be adding the account.
	failureTTL = 2 * time.Second
)

var errNoAccount = errors.New("it has no account on this node; add one, or see " + keyLimitUsers)

// An Executor finds the users that containers run as. It is safe for concurrent use.
type Executor struct {
	settings Settings
	lookUp   func(name string) (*User, error)
	accounts *ttlcache.Loader[account]
}

type account struct {
	user *User
	err  error
}

// New looks nothing up until it is asked.
func New(settings Settings) *Executor {
	e := &Executor{settings: settings, lookUp: lookUpAccount}
	e.accounts = ttlcache.NewLoader(cachedAccounts, e.loadAccount)
	return e
}

// UserFor returns the Unix user who runs the containers of an application's owner, or nil if that is the node's own. It may
// wait for a directory server. Hadoop: LinuxContainerExecutor.getRunAsUser, and check_user in container-executor.
func (e *Executor) UserFor(owner string) (*User, error) {
	s := e.settings
	switch {
	case s.RootOnly:
		return nil, e.checkHasNoAccount(owner)
	case !s.AsOwners:
		return nil, nil
	case s.secure:
		return e.permittedUser(owner)
	case s.limitUsers:
		return e.permittedUser(s.localUser)
	case !s.pattern.MatchString(owner):
		return nil, fmt.Errorf("the user name %.200q does not match %s", owner, keyPattern)
	}
	return e.permittedUser(owner)
}

// checkHasNoAccount guards against Hadoop's ResourceManager, which serves whoever has a ticket even if its nodes are root.
func (e *Executor) checkHasNoAccount(owner string) error {
	user, err := e.account(owner)
	switch {
	case errors.Is(err, errNoAccount):
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether %.200q is a user of this node: %w", owner, err)
	case user.UID != 0:
		return fmt.Errorf("this node would run the containers of its user %.200q as root; set %s to %s", owner, ClassKey, LinuxClass)
	}
	return nil
}

func (e *Executor) permittedUser(name string) (*User, error) {
	user, err := e.account(name)
	if err == nil {
		err = e.settings.checkPermitted(name, user)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run containers as the user %.200q: %w", name, err)
	}
	return user, nil
}

func (e *Executor) account(name string) (*User, error) {
	found := e.accounts.Get(name)
	return found.user, found.err
}

func (e *Executor) loadAccount(name string) (account, time.Duration) {
	user, err := e.lookUp(name)
	if err != nil {
		return account{err: err}, failureTTL
	}
	return account{user: user}, e.settings.accountTTL
}

func lookUpAccount(name string) (*User, error) {
	found, err := unixuser.LookUp(name)
	switch {
	case errors.Is(err, unixuser.ErrUnknown):
		return nil, errNoAccount
	case err != nil:
		return nil, err
	}
	return &User{Name: found.Name, UID: found.UID, GID: found.GID, Groups: found.Groups}, nil
}

// checkPermitted looks at the account's own name too, since a directory server may ignore case or know aliases.
func (s Settings) checkPermitted(name string, user *User) error {
	isIn := func(names []string) bool { return slices.Contains(names, name) || slices.Contains(names, user.Name) }
	switch {
	case user.UID == 0:
		return fmt.Errorf("its uid is 0, and no container runs as root; submit as another user, or see %s", keyLimitUsers)
	case isIn(s.banned):
		return fmt.Errorf("it is among the %s of %s; submit as another user, or change that list", keyBanned, FileName)
	case int(user.UID) == os.Geteuid():
		return fmt.Errorf("it is the node's own user, who can read the node's keys; submit as another user, or see %s", keyLimitUsers)
	case user.UID < s.minUID && !isIn(s.allowed):
		return fmt.Errorf("its uid %d is below %s, which is %d; lower that in %s, or add the user to %s",
			user.UID, keyMinUID, s.minUID, FileName, keyAllowed)
	}
	return nil
}
