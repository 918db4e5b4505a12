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

// A request asks for one partition of several maps of a job.
type request struct {
	job       string
	partition int64
	maps      []string
	keepAlive bool
}

const maxMaps = 2000 // MapReduce asks for 20 at a time, and Tez for 75 at most

// parseRequest ignores parameters that it does not know, such as Tez's dag.
func parseRequest(query string) (request, error) {
	q, err := url.ParseQuery(query)
	if err != nil {
		return request{}, err
	}
	if len(q["job"]) != 1 || len(q["reduce"]) != 1 || len(q["map"]) == 0 {
		return request{}, errors.New("the query needs one job, one reduce and at least one map")
	}
	partition, err := strconv.ParseUint(q.Get("reduce"), 10, 31)
	if err != nil {
		return request{}, fmt.Errorf("reduce=%.40q is not the number of a partition", q.Get("reduce"))
	}
	maps := strings.SplitN(strings.Join(q["map"], ","), ",", maxMaps+1)
	if len(maps) > maxMaps {
		return request{}, fmt.Errorf("the query names more than %d maps", maxMaps)
	}
	for _, id := range maps {
		// Tez's ids have no fixed form, so any name of a directory will do.
		if id == "" || id == "." || id == ".." || len(id) > 255 || strings.ContainsAny(id, "/\\\x00") {
			return request{}, fmt.Errorf("the map id %.300q must be a plain name, not a path", id)
		}
	}
	return request{q.Get("job"), int64(partition), maps, strings.EqualFold(q.Get("keepAlive"), "true")}, nil
}

// sign is Hadoop's SecureShuffleUtils.hashFromString.
func (j job) sign(message string) string {
	mac := hmac.New(sha1.New, j.secret)
	mac.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
