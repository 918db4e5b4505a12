package cli

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A logLister says which logs there are, by file, by container or by node. Hadoop: LogCLIHelpers.
type logLister struct {
	*commandLine
	files []yarnclient.LogFile
}

type logFileJSON struct {
	Container  string `json:"container"`
	Node       string `json:"node"`
	File       string `json:"file"`
	Size       int64  `json:"size"`
	Aggregated bool   `json:"aggregated"`
}

func (l *logLister) print(f yarnclient.LogFile) error {
	l.files = append(l.files, f)
	return nil
}

func (l *logLister) finish(ended bool) error {
	var p plainText
	switch {
	case l.has("-show_container_log_info"):
		l.listFiles(&p)
	case l.has("-list_nodes"):
		nodes := each(l.files, func(f yarnclient.LogFile) string { return f.Node })
		slices.Sort(nodes)
		for _, node := range append(slices.Compact(nodes), "") {
			p.linef("%s", node)
		}
	default:
		state := "Running"
		if ended {
			state = "Completed"
		}
		p.linef("Application State: %s.", state)
		for _, title := range slices.Compact(each(l.files, logTitle)) {
			p.linef("%s", title)
		}
	}
	return l.show(p.String(), each(l.files, func(f yarnclient.LogFile) logFileJSON {
		return logFileJSON{f.Container.String(), f.Node, f.Name, f.Size, f.Aggregated}
	}))
}

func (l *logLister) listFiles(p *plainText) {
	const row = "%30s\t%30s\t%30s\t%30s"
	title := ""
	for _, f := range l.files {
		if title != logTitle(f) {
			title = logTitle(f)
			p.linef("%s\n%s", title, strings.Repeat("=", len(title)))
			p.linef(row, "LogFile", "LogLength", "LastModificationTime", "LogAggregationType")
			p.linef("%s", strings.Repeat("=", 2*len(title)))
		}
		p.linef(row, f.Name, f.Size, cmp.Or(f.Modified, yarn.NotAvailable), logSource(f))
	}
}
