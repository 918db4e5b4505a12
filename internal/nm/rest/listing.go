package rest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

type listing struct {
	Files           []listedLog `json:"containerLogInfo,omitempty"`
	AggregationType string      `json:"logAggregationType"`
	Container       string      `json:"containerId"`
	Node            string      `json:"nodeId"`
}

type listedLog struct {
	Name     string `json:"fileName"`
	Size     int64  `json:"fileSize,string"`
	Modified string `json:"lastModifiedTime"`
}

// serveListing names the logs that serveLog would send. Hadoop: NMWebServices.getContainerLogsInfo.
func (n Node) serveListing(w http.ResponseWriter, r *http.Request) {
	id, allowed := n.authorizeContainer(w, r)
	if !allowed {
		return
	}
	files, found := n.list(id)
	if !found && !n.Running(id) {
		http.Error(w, fmt.Sprintf("%s has no logs on this node", id), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(deadlineWriter{w}).Encode(map[string]listing{
		"containerLogsInfo": {Files: files, AggregationType: "LOCAL", Container: id.String(), Node: n.ID.String()},
	})
}

// list returns a container's log files, and whether any log directory has a folder for the container.
func (n Node) list(id yarn.ContainerID) (files []listedLog, found bool) {
	seen := map[string]bool{}
	for _, dir := range n.LogDirs.Each(dirs.LogDir(id)) {
		entries, err := os.ReadDir(dir)
		found = found || err == nil
		for _, entry := range entries {
			name := entry.Name()
			if seen[name] || checkName(name) != nil {
				continue
			}
			seen[name] = true
			if file, info, err := dirs.OpenInside(dir, name); err == nil {
				_ = file.Close()
				files = append(files, listedLog{name, info.Size(), info.ModTime().Format(time.RubyDate)})
			}
		}
	}
	return files, found
}

// serveContainers names an application's containers that have logs here, those of the node's earlier runs too.
func (n Node) serveContainers(w http.ResponseWriter, r *http.Request) {
	app, err := yarn.ParseAppID(r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var containers []yarn.LoggedContainer
	seen := map[yarn.ContainerID]bool{}
	for _, dir := range n.LogDirs.Each(app.String()) {
		entries, _ := os.ReadDir(dir) // most nodes have no such directory
		for _, entry := range entries {
			if id, err := yarn.ParseContainerID(entry.Name()); err == nil && id.Attempt.App == app && !seen[id] {
				seen[id] = true
				containers = append(containers, yarn.LoggedContainer{ID: id, Running: n.Running(id)})
			}
		}
	}
	// A node that has never had the application knows no ACL for it, and has nothing to hide.
	if len(containers) > 0 {
		allowed := n.authorizeApp(w, r, app)
		if !allowed {
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(deadlineWriter{w}).Encode(containers)
}
