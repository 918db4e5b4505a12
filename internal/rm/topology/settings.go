package topology

import (
	"fmt"
	"math"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Settings choose the mapping. With neither Script nor Table, there is one rack.
type Settings struct {
	Script string
	Table  string
}

// ReadSettings parses the net.topology settings.
func ReadSettings(r *conf.Reader) Settings {
	const (
		impl              = "net.topology.node.switch.mapping.impl"
		byScript, byTable = "org.apache.hadoop.net.ScriptBasedMapping", "org.apache.hadoop.net.TableMapping"
	)
	r.Int("net.topology.script.number.args", 100, 1, math.MaxInt32) // any limit holds, since a run gets one host
	s := Settings{
		Script: r.String(scriptKey, ""),
		Table:  r.String(tableKey, ""),
	}
	switch class := r.String(impl, byScript); class {
	case byScript:
		if s.Table != "" {
			r.Warn(tableKey, "ignored, because racks come from a script", "set "+impl+" to "+byTable)
		}
		return Settings{Script: s.Script}
	case byTable:
		if s.Table == "" {
			r.Warn(impl, "there is no table, so every host is in "+yarn.DefaultRack, "set "+tableKey)
		}
		return Settings{Table: s.Table}
	default:
		r.WarnOfLoss(impl, "applications that ask for locality",
			fmt.Sprintf("%.100s is not implemented, so every host is in %s", class, yarn.DefaultRack), "use "+byScript+" or "+byTable)
		return Settings{}
	}
}
