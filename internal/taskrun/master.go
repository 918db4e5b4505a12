package taskrun

import (
	"context"
	"encoding/json"
	"io"

	"heddle/internal/client"
	"heddle/internal/client/am"
	"heddle/internal/yarn"
)

const (
	taskPriority = 20 // that of MapReduce's maps
	// maxLaunches bounds the containers that one task may use up without starting, as when a grant outlives its node.
	maxLaunches = 3
)

type task struct {
	number    int
	launches  int
	container yarn.Container
}

type master struct {
	*am.Master
	job     Job
	journal *json.Encoder

	waiting       []task
	running       map[yarn.ContainerID]task
	ended, failed int
}

// Master is the ApplicationMaster of the job that the operands describe.
func Master(ctx context.Context, settings client.Settings, operands []string, journal io.Writer) error {
	job, err := parseJob(operands)
	if err != nil {
		return err
	}
	own, err := am.OwnContainer()
	if err != nil {
		return err
	}
	url := string(own.Log(journalLog))
	session, err := am.Register(ctx, settings, own.Token, yarn.MasterInfo{Host: own.Host, RPCPort: -1, TrackingURL: url})
	if err != nil {
		return err
	}
	defer session.Close()

	m := &master{Master: session, job: job, journal: json.NewEncoder(journal), running: map[yarn.ContainerID]task{}}
	outcome := yarn.Outcome{Status: yarn.StatusFailed, TrackingURL: url}
	switch err := m.run(ctx); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		outcome.Diagnostics = err.Error()
	case m.failed > 0:
		outcome.Diagnostics = failedTasks(m.failed, job.Copies)
	default:
		outcome.Status = yarn.StatusSucceeded
	}
	return m.Finish(ctx, outcome)
}

func (m *master) run(ctx context.Context) error {
	for i := range m.job.Copies {
		m.enqueue(task{number: i + 1})
	}
	for m.ended < m.job.Copies {
		news, err := m.Next(ctx)
		if err != nil {
			return err
		}
		for _, c := range news.Granted {
			if err := m.start(ctx, c); err != nil {
				return err
			}
		}
		for _, status := range news.Ended {
			t, running := m.running[status.ID]
			if !running {
				continue
			}
			delete(m.running, status.ID)
			if err := m.record(t, status.ExitStatus, status.Diagnostics); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *master) enqueue(t task) {
	m.waiting = append(m.waiting, t)
	m.Ask(taskPriority, m.job.Size, 1)
}

func (m *master) start(ctx context.Context, c yarn.Container) error {
	t := m.waiting[0] // there is a grant only for what was asked
	m.waiting = m.waiting[1:]
	t.container = c
	t.launches++
	switch err := m.Launch(ctx, c, yarn.LaunchContext{Command: client.Command(m.job.Command, "stdout")}); {
	case err == nil:
		m.running[c.ID] = t
	case t.launches < maxLaunches:
		m.enqueue(t)
	default:
		return m.record(t, yarn.ExitAborted, err.Error())
	}
	return nil
}

func (m *master) record(t task, exitStatus int32, diagnostics string) error {
	c := t.container
	r := result{Task: t.number, Container: c.ID.String(), Node: c.Node.String(), NodeHTTP: c.NodeHTTP, ExitStatus: exitStatus}
	if r.killedByYARN() { // otherwise they only repeat the task's stderr
		r.Diagnostics = diagnostics
	}
	if exitStatus != 0 {
		m.failed++
	}
	m.ended++
	m.SetProgress(float32(m.ended) / float32(m.job.Copies))
	return m.journal.Encode(r)
}
