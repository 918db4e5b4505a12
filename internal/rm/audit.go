package rm

import (
	"context"
	"log/slog"

	"heddle/internal/protocol"
)

// audit logs an attempt to change something, whether it came by RPC or by HTTP. Hadoop: RMAuditLogger.
func (d *daemon) audit(ctx context.Context, action string, err error, details ...any) {
	by := protocol.CallerOf(ctx)
	level, line := slog.LevelInfo, []any{"action", action, "user", by.User, "from", remoteIP(by.Remote)}
	if by.RealUser != "" {
		line = append(line, "via", by.RealUser)
	}
	if line = append(line, details...); err != nil {
		level, line = slog.LevelWarn, append(line, "refused", err)
	}
	d.log.Log(ctx, level, "audit", line...)
}
