package sched

// A User is one user in one leaf queue. It lasts as long as they have applications there.
type User struct {
	Name   string
	Apps   int
	Policy any // the policy's own data

	pendingPartitions int // the partitions in which they have pending containers

	inline         [4]treeEntry // backs defaultAccount's tournament tree while it is small, which saves a cache miss in each change
	defaultAccount Account      // the first of accounts
	accounts       []*Account
	recent         *recentUsage // nil unless the leaf has a usage half-life
}

// Account is the user's account in the default partition.
func (u *User) Account() *Account { return &u.defaultAccount }

// User finds a user who has applications in the leaf, or returns nil.
func (q *Queue) User(name string) *User { return q.users[name] }

// Users counts those who have applications in the leaf.
func (q *Queue) Users() int { return len(q.users) }

// ensureUser returns a user of the leaf, and adds them if they are new to it.
func (q *Queue) ensureUser(name string) *User {
	if user := q.users[name]; user != nil {
		return user
	}
	user := &User{Name: name}
	user.defaultAccount.init(q.Account().Partition, q.Account(), q, user, nil)
	user.defaultAccount.members.entries = user.inline[:]
	user.accounts = []*Account{&user.defaultAccount}
	if q.users == nil {
		q.users = map[string]*User{}
	}
	q.users[name] = user
	return user
}

// accountIn returns the user's account in a partition, and makes it if there is none.
func (u *User) accountIn(p *Partition) *Account {
	a := u.In(p)
	if a == nil {
		leaf := u.defaultAccount.Queue
		a = newAccount(p, leaf.In(p), leaf, u, nil)
		u.accounts = append(u.accounts, a)
	}
	return a
}

// toggleHasPending is called on a user's account whose pending containers have just left zero, or reached it. It keeps
// the queues' counts of active users, in which a user counts once however many partitions they ask for.
func (a *Account) toggleHasPending() {
	a.hasPending = !a.hasPending
	change := 1
	if !a.hasPending {
		change = -1
	}
	before := a.User.pendingPartitions
	a.User.pendingPartitions += change
	if before == 0 || a.User.pendingPartitions == 0 {
		for q := a.Queue; q != nil; q = q.Parent {
			q.usersWithPending += change
		}
	}
}
