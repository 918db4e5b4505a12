package ui

import (
	"io/fs"
	"log/slog"
	"path"
	"testing"

	"github.com/jba/templatecheck"

	"heddle/internal/webclient"
)

// A template that names a field which its page does not have fails only when that branch is rendered.
func TestTemplatesFitTheirPages(t *testing.T) {
	pages := map[string]page{
		"app.html":       appPage{},
		"apps.html":      appsPage{},
		"container.html": containerPage{},
		"error.html":     errorPage{},
		"node.html":      nodePage{},
		"nodes.html":     nodesPage{},
		"overview.html":  overviewPage{},
		"tasks.html":     tasksPage{},
		"usage.html":     usagePage{},
		"queues.html":    queuesPage{},
	}
	templates := New(nil, nil, webclient.Settings{}, slog.New(slog.DiscardHandler)).templates()
	paths, err := fs.Glob(files, "templates/*.html")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range paths {
		name := path.Base(file)
		switch data, known := pages[name]; {
		case known:
			if err := templatecheck.CheckHTML(templates.Lookup(name), data); err != nil {
				t.Error(err)
			}
		case name != "layout.html" && name != "log.html": // which are checked through the pages that use them
			t.Errorf("%s has no page type in this test", name)
		}
	}
}
