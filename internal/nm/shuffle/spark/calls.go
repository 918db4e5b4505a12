package spark

import (
	"errors"
	"fmt"
	"slices"
)

// A call, or its reply, opens with one of these. Spark: BlockTransferMessage.Type.
const (
	openBlocks         = 0
	registerExecutor   = 2
	streamHandle       = 3
	removeBlocks       = 7
	blocksRemoved      = 8
	fetchShuffleBlocks = 9
	getLocalDirs       = 10
	localDirs          = 11
	finalizeMerge      = 13
	fetchMergedChunks  = 15
	diagnoseCorruption = 16
	corruptionCause    = 17

	saslStep = 0xEA
	aesStep  = 0xFB
)

// mergerID is the executor whose directories Spark asks for when it wants merged blocks.
const mergerID = "shuffle-push-merger"

// calls has the handler of each call that concerns an application. Such a call begins with the application's ID.
var calls = map[byte]func(*session, *application, *decoder) (message, error){
	registerExecutor:   (*session).register,
	getLocalDirs:       (*session).listDirs,
	openBlocks:         (*session).openByName,
	fetchShuffleBlocks: (*session).openByNumber,
	removeBlocks:       (*session).remove,
	diagnoseCorruption: (*session).diagnose,
}

func (c *session) call(d *decoder) (message, error) {
	kind := d.byte()
	switch kind {
	case saslStep:
		return c.login.step(c.server, d)
	case aesStep: // Spark then tries SASL, unless told not to
		return nil, errors.New("this shuffle service has no spark.network.crypto.enabled, only SASL")
	case finalizeMerge, fetchMergedChunks:
		return nil, errNoMerge
	}
	if calls[kind] == nil {
		return nil, fmt.Errorf("this shuffle service has no call of type %d", kind)
	}
	id := d.text()
	if d.err != nil {
		return nil, d.err
	}
	if c.server.settings.authenticate && (c.login.proven == "" || c.login.proven != id) {
		return nil, fmt.Errorf("this node has %s=true, and the connection has not proved that it is from %.100q", authenticateSetting, id)
	}
	app, err := c.server.application(id)
	if err != nil {
		return nil, err
	}
	return calls[kind](c, app, d)
}

func (c *session) register(app *application, d *decoder) (message, error) {
	id := d.text()
	paths := list(d, d.text)
	subDirs := d.int32() // the name of the shuffle manager follows
	if d.err != nil {
		return nil, d.err
	}
	r := Registration{App: app.App, Executor: id, Dirs: paths, SubDirs: subDirs}
	err := c.server.register(app, r)
	if err == nil && c.server.save != nil {
		c.server.save(r)
	}
	return nil, err
}

func (c *session) listDirs(app *application, d *decoder) (message, error) {
	ids := list(d, d.text)
	if d.err != nil {
		return nil, d.err
	}
	if slices.Contains(ids, mergerID) {
		return nil, errNoMerge
	}
	slices.Sort(ids)
	ids = slices.Compact(ids) // or a short call could ask for a huge reply
	reply := message{localDirs}.texts(ids).int32(len(ids))
	var paths []string
	for _, id := range ids {
		e, err := app.executor(id)
		if err != nil {
			return nil, err
		}
		reply = reply.int32(len(e.dirs))
		for _, dir := range e.dirs {
			paths = append(paths, dir.path)
		}
	}
	return reply.texts(paths), nil
}

func (c *session) openByName(app *application, d *decoder) (message, error) {
	id := d.text()
	blocks := list(d, func() block {
		b, err := parseBlock(d.text())
		if err != nil {
			d.fail(err)
		}
		return b
	})
	if d.err != nil {
		return nil, d.err
	}
	return c.open(app, id, blocks)
}

func (c *session) openByNumber(app *application, d *decoder) (message, error) {
	id := d.text()
	shuffle := d.int32()
	maps := list(d, d.int64)
	partitions := list(d, func() []int32 { return list(d, d.int32) })
	batch := d.byte() != 0
	if d.err != nil {
		return nil, d.err
	}
	blocks, err := shuffleBlocks(shuffle, maps, partitions, batch)
	if err != nil {
		return nil, err
	}
	return c.open(app, id, blocks)
}

func (c *session) open(app *application, executorID string, blocks []block) (message, error) {
	e, err := app.executor(executorID)
	if err != nil {
		return nil, err
	}
	id, err := c.streams.add(e, blocks)
	return message{streamHandle}.int64(id).int32(len(blocks)), err
}

func (c *session) remove(app *application, d *decoder) (message, error) {
	id := d.text()
	names := list(d, d.text)
	if d.err != nil {
		return nil, d.err
	}
	e, err := app.executor(id)
	if err != nil {
		return nil, err
	}
	removed, err := e.remove(names)
	return message{blocksRemoved}.int32(removed), err
}

func (c *session) diagnose(app *application, d *decoder) (message, error) {
	id := d.text()
	shuffle := d.int32()
	mapID := d.int64()
	partition := d.int32()
	received := d.int64()
	algorithm := d.text()
	if d.err != nil {
		return nil, d.err
	}
	e, err := app.executor(id)
	if err != nil {
		return nil, err
	}
	cause, err := e.diagnose(onePartition(shuffle, mapID, partition), algorithm, received)
	if err != nil {
		c.log.Warn("cannot tell why a block is corrupt", "cause", err)
	}
	return message{corruptionCause, cause}, nil
}
