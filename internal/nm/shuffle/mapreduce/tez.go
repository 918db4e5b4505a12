package mapreduce

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"heddle/internal/nm/shuffle/appfiles"
)

// Tez's own handler differs from MapReduce's in three ways. Each DAG of a session has a directory. A fetcher may ask for a range
// of partitions, and gets their count, all their headers and then their data. And the AM may delete output that it no longer needs.

// A deletion names output of a DAG: all of it, or the directories whose names are, or continue, one of ids.
type deletion struct {
	ids []string
}

func dagDir(dag string) string { return "dag_" + dag }

// parseTez fills in what only Tez's requests have.
func (req *request) parseTez(q url.Values) error {
	req.dag = q.Get("dag")
	if !isNumber(req.dag) {
		return fmt.Errorf("dag=%.40q is not the number of a DAG", req.dag)
	}
	switch vertex := q.Get("vertex"); {
	case q.Get("dagAction") == "delete":
		req.deletion = &deletion{}
	case q.Get("vertexAction") == "delete":
		if !isNumber(vertex) {
			return fmt.Errorf("vertex=%.40q is not the number of a vertex", vertex)
		}
		req.deletion = &deletion{ids: []string{"attempt" + strings.TrimPrefix(req.job, "job") + "_" + req.dag + "_" + vertex}}
	case q.Get("taskAttemptAction") == "delete":
		ids, err := parseMaps(q)
		req.deletion = &deletion{ids: ids}
		return err
	}
	return nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}

// covers keeps attempt 1 apart from attempt 10: what follows an id in a directory's name starts with _.
func (d *deletion) covers(name string) bool {
	for _, id := range d.ids {
		if strings.HasPrefix(name+"_", strings.TrimSuffix(id, "_")+"_") {
			return true
		}
	}
	return false
}

// delete goes on to the other disks after a failure.
func (s *Server) delete(folder *appfiles.Folder, req request) (err error) {
	for _, root := range s.roots() {
		if req.deletion.ids == nil {
			err = errors.Join(err, folder.RemoveIn(root, ".", func(name string) bool { return name == dagDir(req.dag) }))
		} else {
			err = errors.Join(err, folder.RemoveIn(root, dagDir(req.dag)+"/output", req.deletion.covers))
		}
	}
	return err
}
