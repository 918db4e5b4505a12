package schedtest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// A step is one line of a story.
type step struct {
	verb    string
	words   []string
	options map[string]string // those not yet read
	body    string
}

// A storyError is a mistake in a story, or a broken invariant. It is raised by a panic that runStep recovers, so that
// the verbs need no error handling.
type storyError struct{ error }

func fail(format string, args ...any) { panic(storyError{fmt.Errorf(format, args...)}) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(storyError{err})
	}
}

func parseStep(line string) (*step, error) {
	verb, args, err := datadriven.ParseLine(line)
	s := &step{verb: verb, options: map[string]string{}}
	for _, arg := range args {
		if len(arg.Vals) == 0 {
			s.words = append(s.words, arg.Key)
		} else {
			s.options[arg.Key] = strings.Join(arg.Vals, ",")
		}
	}
	return s, err
}

// word takes the next word.
func (s *step) word() string {
	if len(s.words) == 0 {
		fail("a word is missing")
	}
	word := s.words[0]
	s.words = s.words[1:]
	return word
}

// flag takes the named word, if it is there.
func (s *step) flag(name string) bool {
	for i, word := range s.words {
		if word == name {
			s.words = append(s.words[:i], s.words[i+1:]...)
			return true
		}
	}
	return false
}

func (s *step) option(key, def string) string {
	value, given := s.options[key]
	if !given {
		return def
	}
	delete(s.options, key)
	return value
}

func (s *step) user(def acl.User) acl.User {
	if name := s.option("user", def.Name); name != def.Name {
		def = acl.User{Name: name}
	}
	if groups := s.option("groups", ""); groups != "" {
		def.Groups = strings.Split(groups, ",")
	}
	def.RealUser = s.option("real", def.RealUser)
	return def
}

func number(text string) int { return must(strconv.Atoi(text)) }

func duration(text string) time.Duration { return must(time.ParseDuration(text)) }

func containerSize(text string) yarn.Resource {
	size := yarn.Size(0, 1)
	for i, amount := range strings.SplitN(text, "/", yarn.Dimensions) {
		size[i] = int64(number(amount))
	}
	return size
}

func nodeSize(text string) yarn.Resource {
	size := containerSize(text)
	if !strings.Contains(text, "/") {
		size[yarn.VCores] = (size[yarn.Memory] + 1023) / 1024
	}
	return size
}

func formatSize(size yarn.Resource) string {
	text := fmt.Sprintf("%d/%d", size[yarn.Memory], size[yarn.VCores])
	if gpus := size[yarn.FirstCustom]; gpus != 0 {
		text += fmt.Sprintf("/%d", gpus)
	}
	return text
}

func rackOf(node string) string { return strings.TrimRight(node, "0123456789") }

// names expands a list such as a1-a3,b1.
func names(list string) (all []string) {
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			all = append(all, item)
			continue
		}
		rack := rackOf(first)
		for i := number(first[len(rack):]); i <= number(strings.TrimPrefix(last, rack)); i++ {
			all = append(all, rack+strconv.Itoa(i))
		}
	}
	return all
}

// resourceRequests makes one request like the given one for each host, rack or *.
func resourceRequests(like yarn.ResourceRequest, locations string) (all []yarn.ResourceRequest) {
	for _, location := range names(locations) {
		like.ResourceName, like.NoRelaxLocality = strings.CutSuffix(location, "!")
		all = append(all, like)
	}
	return all
}
