package hadoopclient

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"heddle/internal/dfs/storage"
)

// A fakeJVM speaks the Java program's side of the protocol, and keeps its files under root.
type fakeJVM struct {
	root string
	// intercept may answer a request itself, or block until ctx ends with the call.
	intercept func(ctx context.Context, r fakeRequest) (reply *frame)

	mu         sync.Mutex // also held while a frame is written
	replies    io.Writer
	frozen     bool
	properties map[string]string
}

// A fakeRequest is a frame, with the strings that started its call.
type fakeRequest struct {
	frame
	credentials, user, scheme, authority, path string
}

func (j *fakeJVM) reply(f frame) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.frozen {
		_, _ = j.replies.Write(append(f.header(), f.body...))
	}
}

func (j *fakeJVM) freeze() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.frozen = true
}

func readRequest(requests io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(requests, header[:]); err != nil {
		return frame{}, err
	}
	f, size := parseHeader(header)
	f.body = make([]byte, size)
	_, err := io.ReadFull(requests, f.body)
	return f, err
}

func (f *frame) takeString() (text string) {
	text, f.body, _ = cutString(f.body)
	return text
}

// serve returns when the requests end, and every call has cleaned up.
func (j *fakeJVM) serve(requests io.Reader) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	calls := map[uint32]*fakeCall{}
	for {
		f, err := readRequest(requests)
		switch {
		case err != nil:
			return
		case f.kind == kindConfigure:
			j.properties = map[string]string{}
			for len(f.body) > 0 {
				name := f.takeString()
				j.properties[name] = f.takeString()
			}
			running.Go(func() { j.sendHeartbeats(ctx) })
		case f.kind < kindNextPage:
			c := &fakeCall{jvm: j, inbox: make(chan frame, 1)}
			c.ctx, c.end = context.WithCancel(ctx)
			calls[f.id] = c
			running.Go(func() { c.run(f) })
		case calls[f.id] == nil:
		case f.kind == kindEnd:
			calls[f.id].end()
		default:
			calls[f.id].inbox <- f
		}
	}
}

func (j *fakeJVM) sendHeartbeats(ctx context.Context) {
	for {
		j.reply(frame{id: jvmID, kind: kindOK})
		select {
		case <-ctx.Done():
			return
		case <-time.After(heartbeatInterval):
		}
	}
}

type fakeCall struct {
	fakeRequest // the latest
	jvm         *fakeJVM
	inbox       chan frame
	ctx         context.Context
	end         context.CancelFunc
}

func errorFrame(code error, message string) *frame {
	index := slices.IndexFunc(errorCodes[:], func(known error) bool { return errors.Is(code, known) })
	return &frame{kind: kindError, body: append([]byte{byte(max(index, 0))}, message...)}
}

func (c *fakeCall) run(first frame) {
	c.frame = first
	c.credentials = c.takeString()
	c.user, _, _ = cutString([]byte(c.credentials))
	c.scheme = c.takeString() // these three are the fields of a token, in a call that is about one
	c.authority = c.takeString()
	c.path = c.takeString()
	if !c.passIntercept() {
		return
	}
	body, err := c.operate(filepath.Join(c.jvm.root, c.path))
	reply := &frame{kind: kindOK, body: body}
	if err != nil {
		reply = errorFrame(err, err.Error())
	}
	reply.id = c.id
	c.jvm.reply(*reply)
}

// passIntercept reports whether the request is still to be served.
func (c *fakeCall) passIntercept() bool {
	for c.jvm.intercept != nil {
		reply := c.jvm.intercept(c.ctx, c.fakeRequest)
		if reply == nil {
			break
		}
		reply.id = c.id
		c.jvm.reply(*reply)
		if !c.next() {
			return false
		}
	}
	return c.ctx.Err() == nil
}

func (c *fakeCall) next() bool {
	select {
	case c.frame = <-c.inbox:
		return true
	case <-c.ctx.Done():
		return false
	}
}

func (c *fakeCall) exchange(body []byte) bool {
	c.jvm.reply(frame{id: c.id, kind: kindOK, body: body})
	return c.next() && c.passIntercept()
}

func (c *fakeCall) takeMode() fs.FileMode {
	mode := binary.BigEndian.Uint16(c.body)
	c.body = c.body[2:]
	return storage.ModeOf(mode)
}

func appendStatus(body []byte, info fs.FileInfo) []byte {
	body = append(appendStrings(body, info.Name()), byte(slices.Index(fileTypes[:], info.Mode().Type())))
	body = binary.BigEndian.AppendUint64(appendMode(body, info.Mode()), uint64(info.Size()))
	return binary.BigEndian.AppendUint64(body, uint64(info.ModTime().UnixMilli()))
}

func (c *fakeCall) operate(name string) ([]byte, error) {
	switch c.kind {
	case kindStat:
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		return appendStatus(nil, info), nil
	case kindList:
		return nil, c.list(name)
	case kindOpen:
		return nil, c.read(name)
	case kindPublish:
		return nil, c.publish(name)
	case kindMkdirAll:
		return nil, mkdirAllExactly(name, c.takeMode())
	case kindRemove:
		return nil, os.Remove(name)
	case kindRemoveAll:
		return nil, os.RemoveAll(name)
	default:
		return nil, syscall.EINVAL
	}
}

// list sends one entry to a page.
func (c *fakeCall) list(name string) error {
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !c.exchange(appendStatus(nil, info)) {
			break
		}
	}
	return err
}

func (c *fakeCall) read(name string) error {
	content, err := os.ReadFile(name)
	reply := binary.BigEndian.AppendUint64(nil, uint64(len(content)))
	for err == nil && c.exchange(reply) {
		offset := int(binary.BigEndian.Uint64(c.body))
		if offset > len(content) {
			return errors.New("cannot seek after the end")
		}
		reply = content[offset:min(len(content), offset+int(binary.BigEndian.Uint32(c.body[8:])))]
	}
	return err
}

func (c *fakeCall) publish(name string) error {
	mode := c.takeMode()
	file, err := os.Create(filepath.Join(c.jvm.root, c.takeString()))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	for err == nil && c.exchange(nil) && c.kind != kindAbort {
		if c.kind == kindCommit {
			return errors.Join(file.Chmod(mode), os.Rename(file.Name(), name))
		}
		_, err = file.Write(c.body)
	}
	return err
}

func mkdirAllExactly(name string, mode fs.FileMode) error {
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	return errors.Join(mkdirAllExactly(filepath.Dir(name), mode), os.Mkdir(name, mode), os.Chmod(name, mode))
}
