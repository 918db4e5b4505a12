package logagg

import (
	"net/url"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// A LogServer is the URL of a server that shows aggregated logs, usually MapReduce's history server. It is empty for none.
type LogServer string

func readLogServer(r *conf.Reader) LogServer {
	const key = "yarn.log.server.url"
	text := r.String(key, "")
	if text == "" {
		return ""
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		r.Warn(key, "it is not a plain HTTP URL, so links to aggregated logs lead to the ResourceManager's pages",
			"write it as http://host:19888/jobhistory/logs")
		return ""
	}
	return LogServer(strings.TrimRight(text, "/"))
}

// Page is the URL of a container's logs. Hadoop: NMWebAppFilter, and AggregatedLogsBlock for the second id, which is a title.
func (s LogServer) Page(node yarn.NodeID, id yarn.ContainerID, user string) string {
	return strings.Join([]string{string(s), url.PathEscape(node.String()), id.String(), id.String(), url.PathEscape(user)}, "/")
}
