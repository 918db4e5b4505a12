package mapreduce

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// A request asks for one partition of several maps of a job. Tez's may ask for a range of partitions, or for a deletion.
type request struct {
	job         string
	first, last int64 // partitions
	maps        []string
	keepAlive   bool

	dag      string
	deletion *deletion
}

const maxMaps = 2000 // MapReduce asks for 20 at a time, and Tez for 75 at most

var errIncomplete = errors.New("the query needs one job, one reduce and at least one map")

// parseRequest ignores parameters that it does not know, such as the dag that Tez sends to MapReduce's service too.
func parseRequest(query string, isTez bool) (request, error) {
	q, err := url.ParseQuery(query)
	if err != nil {
		return request{}, err
	}
	if len(q["job"]) != 1 {
		return request{}, errIncomplete
	}
	req := request{job: q.Get("job"), keepAlive: strings.EqualFold(q.Get("keepAlive"), "true")}
	if isTez {
		err = req.parseTez(q)
		if err != nil || req.deletion != nil {
			return req, err
		}
	}
	if len(q["reduce"]) != 1 {
		return request{}, errIncomplete
	}
	req.first, req.last, err = parsePartitions(q.Get("reduce"), isTez)
	if err == nil {
		req.maps, err = parseMaps(q)
	}
	return req, err
}

func parsePartitions(text string, allowsRange bool) (first, last int64, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 31)
	high, highErr := strconv.ParseUint(to, 10, 31)
	if lowErr != nil || highErr != nil || high < low || isRange && !allowsRange {
		return 0, 0, fmt.Errorf("reduce=%.40q is not the number of a partition", text)
	}
	return int64(low), int64(high), nil
}

func parseMaps(q url.Values) ([]string, error) {
	if len(q["map"]) == 0 {
		return nil, errIncomplete
	}
	maps := strings.SplitN(strings.Join(q["map"], ","), ",", maxMaps+1)
	if len(maps) > maxMaps {
		return nil, fmt.Errorf("the query names more than %d maps", maxMaps)
	}
	for _, id := range maps {
		// Tez's ids have no fixed form, so any name of a directory will do.
		if id == "" || id == "." || id == ".." || len(id) > 255 || strings.ContainsAny(id, "/\\\x00") {
			return nil, fmt.Errorf("the map id %.300q must be a plain name, not a path", id)
		}
	}
	return maps, nil
}

// sign is Hadoop's SecureShuffleUtils.hashFromString.
func (j job) sign(message string) string {
	mac := hmac.New(sha1.New, j.secret)
	mac.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
