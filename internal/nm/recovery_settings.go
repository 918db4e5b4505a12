package nm

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"heddle/internal/conf"
	"heddle/internal/nm/journal"
	"heddle/internal/statedir"
)

const (
	keyRecovery    = prefix + "recovery.enabled"
	keyRecoveryDir = prefix + "recovery.dir"
	// stateFolder holds the journal. It lies beside the folders of Hadoop's own state, which are never touched.
	stateFolder = "heddle-nm-state"
	// recoveryInTmpDir is Hadoop's default for keyRecoveryDir, beneath hadoop.tmp.dir.
	recoveryInTmpDir = "yarn-nm-recovery"

	recoveryDirAdvice = "set " + keyRecoveryDir + " to a directory of this node's own, which its user may write"
)

// recoverySettings say whether the node's containers survive its restart. With the zero value they do not.
type recoverySettings struct {
	dir        string       // that holds the journal
	oldDir     statedir.Old // an earlier default, from which a journal is moved to dir
	dirErr     error        // why dir is empty though recovery is on
	supervised bool         // a node that is told to stop will be started again
}

func (s *Settings) readRecovery(r *conf.Reader) {
	dir := r.String(keyRecoveryDir, "${hadoop.tmp.dir}/"+recoveryInTmpDir)
	supervised := r.Bool(prefix+"recovery.supervised", false)
	if !r.Bool(keyRecovery, false) {
		return
	}
	if s.containers.port == "0" {
		r.Warn(keyRecovery, "recovery is off, because on any free port the node would come back as another",
			"give "+keyAddress+" a port, such as ${"+keyHostname+"}:45454")
		return
	}
	path, err := localPath(dir)
	if err != nil {
		r.Fail(keyRecoveryDir, fmt.Sprintf("%q %v", dir, err), "give a path on this machine, or a file: URI")
	}
	s.recovery = recoverySettings{dir: filepath.Join(path, stateFolder), supervised: supervised}
	if !r.Has(keyRecoveryDir) && !r.Has(statedir.TmpDirKey) {
		s.recovery.useDefaultDir(r)
	}
	s.launch.Adoptable = true
	for _, key := range s.services.FreePorts() {
		r.Warn(key, "after a restart the service has another port, and tasks that know this one fail to fetch", "give a fixed port")
	}
}

func (s *recoverySettings) useDefaultDir(r *conf.Reader) {
	s.oldDir = statedir.OldDefault(r, filepath.Join(recoveryInTmpDir, stateFolder))
	base, err := statedir.DefaultForHost()
	if err != nil {
		s.dir = ""
		s.dirErr = err
		return
	}
	s.dir = filepath.Join(base, stateFolder)
}

// openJournal locks and reads the journal. Without recovery it returns a nil one. Call closeJournal last of all; with
// discard, that empties the journal.
func (s recoverySettings) openJournal(log *slog.Logger) (
	j *journal.Journal, records journal.Records, closeJournal func(discard bool), err error,
) {
	if s.dirErr != nil {
		return nil, nil, nil, fmt.Errorf("%w; %s", s.dirErr, recoveryDirAdvice)
	}
	if s.dir == "" {
		return nil, nil, func(bool) {}, nil
	}
	j, records, err = journal.Open(s.dir, s.oldDir, log)
	if _, ok := errors.AsType[*journal.DirError](err); ok {
		err = fmt.Errorf("%w; %s", err, recoveryDirAdvice)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	return j, records, func(discard bool) {
		if err := j.Close(discard); err != nil {
			log.Error(err.Error())
		}
	}, nil
}
