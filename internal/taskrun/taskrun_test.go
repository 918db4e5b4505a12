package taskrun

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/conf"
)

func TestLists(t *testing.T) {
	for list, want := range map[string]string{
		"a\n b \n\n \nc":                    "a| b|c",
		"\xef\xbb\xbfa\r\nb\r\n":            "a|b",
		"a\rb\r":                            "a|b",
		"\xfe\xff\x00a\x00\r\x00\n\x00\xe9": "a|é",
		"a\r\nb\xe9\r\n":                    "list:2: the line is not UTF-8",
		"a\x00\n\x00":                       "list:1: the line is not UTF-8",
		"\r\n":                              "list lists no tasks",
		"a\n" + strings.Repeat("b", 9000):   "list:2: the line is longer",
	} {
		var lines []string
		err := eachLine("list", iotest.OneByteReader(strings.NewReader(list)), func(line string) error {
			lines = append(lines, line)
			return nil
		})
		if got := strings.Join(lines, "|"); err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.20q: got %q, %v; want %q", list, got, err, want)
		}
	}
}

func TestAnInputThatIsNotUTF8Survives(t *testing.T) {
	var got task
	text, err := json.Marshal(task{Input: "caf\xe9"})
	if err != nil || json.Unmarshal(text, &got) != nil || got.Input != "caf\xe9" {
		t.Errorf("%s gave %q, %v", text, got.Input, err)
	}
}

func TestNoThirdOfTheUsableHostsIsBlacklisted(t *testing.T) {
	for _, test := range []struct{ large, small, bad, want int }{{3, 0, 1, 0}, {4, 0, 1, 1}, {6, 0, 2, 0}, {7, 0, 2, 2}, {1, 9, 1, 0}} {
		var nodes []am.Node
		var hosts []string
		for i := range test.large + test.small {
			hosts = append(hosts, fmt.Sprint(i))
			nodes = append(nodes, am.Node{Host: hosts[i]})
			if i < test.large {
				nodes[i].Resources.Custom = map[string]int{"gpu": 1}
			}
		}
		if got := hostsToBlacklist(hosts[:test.bad], nodes, client.Resources{Custom: map[string]int{"gpu": 1}}); len(got) != test.want {
			t.Errorf("%+v: listed %v", test, got)
		}
	}
}

func TestTheAMFitsUnderAVirtualMemoryCheck(t *testing.T) {
	for _, test := range []struct {
		check, ratio string
		want         int
	}{{"false", "2.1", 128}, {"true", "2.1", 761}, {"true", "4", 400}, {"true", "100", 128}} {
		c := conf.FromMap(map[string]string{virtualCheckKey: test.check, "yarn.nodemanager.vmem-pmem-ratio": test.ratio})
		if got := containerMemory(c, amMemoryMB, amVirtualMB); got != test.want {
			t.Errorf("%+v: got %d MB", test, got)
		}
	}
}

func TestAResultThatIsRecordedTwiceCountsOnce(t *testing.T) {
	tally := newTally(2)
	if !tally.add(result{Task: 1}) || tally.add(result{Task: 1, ExitStatus: 1}) || tally.Done != 1 || tally.failure("") != nil {
		t.Errorf("got %+v", tally)
	}
}
