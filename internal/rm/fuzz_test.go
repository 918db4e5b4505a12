package rm

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"heddle/internal/rm/rest"
)

// FuzzREST covers paths, ids, queries and bodies in both formats. In a path or a body, @ is a live application.
func FuzzREST(f *testing.F) {
	settings := maps.Clone(twoQueues)
	settings[prefix+"recovery.enabled"] = "false" // nothing waits for the disk
	methods := []string{"GET", "PUT", "POST"}
	f.Add(uint8(0), "apps?states=ACCEPTED,new&limit=2&startedTimeBegin=1&applicationTags=a&queue=etl&user.name=ann&doAs=bob", "")
	f.Add(uint8(0), "apps/@/appattempts/appattempt_1_0001_000001/containers/container_e01_1_0001_01_000001", "")
	f.Add(uint8(0), "appstatistics?states=running&applicationTypes=a", "")
	f.Add(uint8(1), "apps/@/priority", "<applicationpriority><priority>9</priority></applicationpriority>")
	f.Add(uint8(1), "apps/@/queue", `{"queue": "etl"}`)
	f.Add(uint8(1), "apps/@/timeout", `{"timeout": {"type": "LIFETIME", "expiryTime": "2000-01-01T02:00:00.000+0100"}}`)
	f.Add(uint8(2), "nodes/n:1/resource", `{"resource": {"memory": 1, "vCores": 1}, "overCommitTimeout": -1}`)
	f.Add(uint8(2), "apps", `{"application-id": "application_946684800000_0009", "resource": {"memory": 1, "vCores": 1},
		"application-tags": {"tag": ["a"]},
		"am-container-spec": {"commands": {"command": "true"}, "environment": {"entry": [{"key": "A", "value": "b"}]},
		"local-resources": {"entry": [{"key": "a",
			"value": {"resource": "file:///a", "type": "FILE", "visibility": "PUBLIC", "size": 1, "timestamp": 1}}]}}}`)
	f.Fuzz(func(t *testing.T, method uint8, path, body string) {
		if _, err := url.ParseRequestURI(rest.Root + "/" + path); err != nil || strings.Contains(path, " ") {
			t.Skip("net/http refuses it")
		}
		withRig(t, settings, func(r *rig) {
			app := r.post("", `"unmanaged-AM": true`)
			live := strings.NewReplacer("@", strings.TrimPrefix(app, "apps/"))
			format := "json"
			if strings.HasPrefix(body, "<") {
				format = "xml"
			}
			line := methods[int(method)%len(methods)] + " " + rest.Root + "/" + live.Replace(path)
			answer := r.ask(line, live.Replace(body), "Content-Type: application/"+format, "Accept: application/json")
			isJSON := strings.Contains(answer.Header().Get("Content-Type"), "json") && answer.Body.Len() > 0
			if answer.Code == http.StatusInternalServerError || isJSON && !json.Valid(answer.Body.Bytes()) {
				r.t.Errorf("%s: %d %s", line, answer.Code, answer.Body)
			}
			r.want(r.ask("GET "+app, ""), http.StatusOK)
		})
	})
}
