package rm

import (
	"context"
	"errors"
	"log/slog"

	"heddle/internal/protocol"
)

// audit logs an attempt to change something, whether it came by RPC or by HTTP. Hadoop: RMAuditLogger.
func (d *activeServices) audit(ctx context.Context, action string, err error, details ...any) {
	by := protocol.CallerOf(ctx)
	level, line := slog.LevelInfo, []any{"action", action, "user", by.User, "from", remoteIP(by.Remote)}
	if by.RealUser != "" {
		line = append(line, "via", by.RealUser)
	}
	line = append(line, details...)
	if err != nil {
		level = slog.LevelWarn
		line = append(line, auditOutcome(err), err)
	}
	d.log.Log(ctx, level, "audit", line...)
}

// auditOutcome tells a change that was not made from one that may have been.
func auditOutcome(err error) string {
	switch {
	case errors.Is(err, errNotYetStored), errors.Is(err, errStoppedMidway):
		return "unconfirmed"
	case errors.Is(err, errPartlyDone):
		return "incomplete"
	}
	return "refused"
}
