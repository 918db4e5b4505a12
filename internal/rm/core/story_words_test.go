package core_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// A command is a line such as "allocate a1.1 ask=2 mb=2048".
type command struct {
	t       *testing.T
	verb    string
	words   []string
	options map[string]string
}

func parse(t *testing.T, line string) command {
	fields := strings.Fields(line)
	c := command{t: t, verb: fields[0], options: map[string]string{}}
	for _, field := range fields[1:] {
		if key, value, isOption := strings.Cut(field, "="); isOption {
			c.options[key] = strings.Trim(value, "()")
		} else {
			c.words = append(c.words, field)
		}
	}
	return c
}

func (c command) has(key string) bool { return c.options[key] != "" }

func (c command) text(key, otherwise string) string {
	if c.has(key) {
		return c.options[key]
	}
	return otherwise
}

func (c command) list(key, otherwise string) []string {
	return strings.FieldsFunc(c.text(key, otherwise), func(r rune) bool { return r == ',' })
}

func (c command) number(key string, otherwise int32) int32 {
	n, err := strconv.ParseInt(c.text(key, fmt.Sprint(otherwise)), 10, 32)
	if err != nil {
		c.t.Fatal(err)
	}
	return int32(n)
}

func (c command) size(otherwise int32) yarn.Resource {
	return yarn.Size(int64(c.number("mb", otherwise)), 1)
}

func (c command) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		c.t.Fatal(err)
	}
	return d
}

func (c command) user() acl.User { return acl.User{Name: c.text("by", "ann")} }

func (c command) attempt() yarn.AttemptID { return containerID(c.words[0]).Attempt }
func (c command) app() yarn.AppID         { return c.attempt().App }

// containerID reads as much of "a1.2.3e4" as is there.
func containerID(text string) yarn.ContainerID {
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1}}
	var seq, epoch int64
	_, _ = fmt.Sscanf(text, "a%d.%d.%de%d", &attempt.App.Seq, &attempt.Number, &seq, &epoch)
	return yarn.NewContainerID(attempt, epoch, seq)
}

// name is the story's word for a value.
func name(value any) string {
	switch v := value.(type) {
	case yarn.AppID:
		return fmt.Sprint("a", v.Seq)
	case yarn.AttemptID:
		return fmt.Sprint(name(v.App), ".", v.Number)
	case yarn.ContainerID:
		return strings.TrimSuffix(fmt.Sprint(name(v.Attempt), ".", v.Seq(), "e", v.Epoch()), "e0")
	case yarn.Container:
		return fmt.Sprintf("%s@%s", name(v.ID), v.Node.Host)
	case yarn.ContainerStatus:
		return fmt.Sprintf("%s(%d)", name(v.ID), v.ExitStatus)
	case yarn.ContainerSignal:
		return name(v.ID)
	case yarn.NMToken:
		return v.Node.Host
	case yarn.NodeReport:
		return fmt.Sprintf("%s(%v)", v.ID.Host, v.State)
	case yarn.Resized:
		return fmt.Sprintf("%s(%d MB, version %d)", name(v.Container.ID), v.Container.Size[yarn.Memory], v.Container.Version)
	case yarn.ResizeError:
		return fmt.Sprintf("%s(%s)", name(v.Request.ID), v.Reason)
	case time.Time:
		return v.Sub(origin).String()
	}
	return fmt.Sprint(value)
}

// part is " label=x,y", or nothing for an empty list.
func part[T any](label string, values []T) string {
	if len(values) == 0 {
		return ""
	}
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = name(v)
	}
	return " " + label + "=" + strings.Join(names, ",")
}
