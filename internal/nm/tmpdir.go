package nm

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/nm/dirs"
	"heddle/internal/statedir"
)

// avoidForeignTmpDir moves the default local and log directories beneath the default state directory, if another user
// owns the default of hadoop.tmp.dir. The node must not work in that user's directory, and that user should not be able
// to keep the node from starting.
func (s *Settings) avoidForeignTmpDir(r *conf.Reader) (warnings []*conf.Error) {
	if r.Has(statedir.TmpDirKey) {
		return nil
	}
	tmp := r.String(statedir.TmpDirKey, "${"+statedir.TmpDirKey+"}")
	foreign, isForeign := errors.AsType[*conf.ForeignDirError](conf.CheckOwnersInTmp(tmp))
	base, err := statedir.DefaultForHost()
	if !isForeign || err != nil { // without a home directory, diskManager.open refuses them
		return nil
	}
	move := func(key string, roots dirs.Roots) {
		if r.Has(key) || len(roots) != 1 || !strings.HasPrefix(roots[0], tmp+"/") {
			return
		}
		roots[0] = filepath.Join(base, strings.TrimPrefix(roots[0], tmp))
		warnings = append(warnings, &conf.Error{
			At:            conf.Property{Name: key},
			Problem:       fmt.Sprintf("%v, so the node uses %s", foreign, roots[0]),
			Fix:           "set it to a directory of this node's own",
			OnThisMachine: true,
		})
	}
	move(keyLocalDirs, s.localDirs)
	move(keyLogDirs, s.logDirs)
	return warnings
}
