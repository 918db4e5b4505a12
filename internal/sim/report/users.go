package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"heddle/internal/sim"
)

// A User is the waits of one user's jobs, or of several users' together.
type User struct {
	Name     string  `json:"name,omitempty"`
	Users    int     `json:"users"`
	Jobs     int     `json:"jobs"`
	Finished int     `json:"finished"`
	Usage    float64 `json:"usage"` // their part of the memory-seconds of all jobs
	Wait     Spread  `json:"wait"`
}

// usersByUsage lists the users, from the one whose jobs held the fewest memory-seconds to the one whose held the most.
func usersByUsage(jobs []sim.Outcome) []string {
	held := map[string]float64{}
	for i := range jobs {
		held[jobs[i].Job.User] += jobs[i].MBSeconds
	}
	return slices.SortedFunc(maps.Keys(held), func(a, b string) int { return cmp.Or(cmp.Compare(held[a], held[b]), cmp.Compare(a, b)) })
}

// addUsers takes the users in the order of usersByUsage.
func (run *Run) addUsers(names []string) {
	byUser := map[string][]sim.Outcome{}
	var allHeld float64
	for _, job := range run.result.Jobs {
		byUser[job.Job.User] = append(byUser[job.Job.User], job)
		allHeld += job.MBSeconds
	}
	together := func(names ...string) User {
		user := User{Users: len(names)}
		var waits [][]time.Duration
		var held float64
		for _, name := range names {
			jobs := byUser[name]
			finished := timesOf(jobs, wait)
			waits = append(waits, finished)
			user.Jobs += len(jobs)
			user.Finished += len(finished)
			for i := range jobs {
				held += jobs[i].MBSeconds
			}
		}
		user.Usage = share(held, allHeld)
		user.Wait = spread(waits...)
		return user
	}
	run.Users = []User{}
	for _, name := range names {
		user := together(name)
		user.Name = name
		run.Users = append(run.Users, user)
	}
	run.LighterHalf = together(names[:len(names)/2]...)
	run.HeavierHalf = together(names[len(names)/2:]...)
}

// userTable gives the waits by user, or nil if there is only one. Of many users it gives the two halves, and the heaviest.
func (r Report) userTable() *table {
	const allUpTo, heaviest = 10, 5
	users := len(r.Runs[0].Users)
	if users < 2 {
		return nil
	}
	t := &table{Head: []string{"Wait by user, mean / longest", "Jobs", "Usage", ""}}
	if r.Changes != nil {
		t.Head = append(t.Head[:3], runNames[:]...)
	}
	add := func(name string, pick func(*Run) *User) {
		first := pick(&r.Runs[0])
		row := []string{name, fmt.Sprint(first.Jobs), percent(first.Usage)}
		for i := range r.Runs {
			user := pick(&r.Runs[i])
			row = append(row, formatDurations(user.Finished, user.Wait.Mean, user.Wait.Max))
		}
		t.Rows = append(t.Rows, row)
	}
	from := 0
	if users > allUpTo {
		from = users - heaviest
		add(fmt.Sprintf("the %d who used least", users/2), func(run *Run) *User { return &run.LighterHalf })
		add(fmt.Sprintf("the %d who used most", users-users/2), func(run *Run) *User { return &run.HeavierHalf })
	}
	for i := from; i < users; i++ {
		add(r.Runs[0].Users[i].Name, func(run *Run) *User { return &run.Users[i] })
	}
	return t
}
