package spark

import (
	"fmt"

	"heddle/internal/yarn"
)

// A Registration is an executor's report of the directories that hold its blocks.
type Registration struct {
	App      yarn.AppID
	Executor string
	Dirs     []string
	SubDirs  int32
}

// OnRegister sets a function that is called with each registration, before the executor is answered. Call it before
// Serve.
func (s *Server) OnRegister(save func(Registration)) { s.save = save }

// Restore takes a registration that was saved, once its application has been started.
func (s *Server) Restore(r Registration) error {
	app, err := s.application(r.App.String())
	if err != nil {
		return err
	}
	return s.register(app, r)
}

func (s *Server) register(app *application, r Registration) error {
	e, err := newExecutor(app.Owner, s.roots(), r.Dirs, r.SubDirs)
	if err != nil {
		return fmt.Errorf("executor %.100q: %w", r.Executor, err)
	}
	return app.register(r.Executor, e)
}
