package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"heddle/internal/protocol"
)

// audit logs a request to change something, and its outcome, whether it came by RPC or by HTTP. Hadoop: RMAuditLogger.
func audit(ctx context.Context, log *slog.Logger, action string, err error, details ...any) {
	by := protocol.CallerOf(ctx)
	line := []any{"action", action, "user", by.User, "from", remoteIP(by.Remote)}
	if by.RealUser != "" {
		line = append(line, "via", by.RealUser)
	}
	line = append(line, details...)
	level := slog.LevelInfo
	if err != nil {
		level = slog.LevelWarn
		line = append(line, auditOutcome(err), fmt.Sprintf("%.8000s", err)) // a request may have megabytes of mistakes
	}
	log.Log(ctx, level, "audit", line...)
}

// auditOutcome tells a change that was not made from one that may have been, or that was made in part.
func auditOutcome(err error) string {
	switch {
	case errors.Is(err, errNotYetStored), errors.Is(err, errStoppedMidway):
		return "unconfirmed"
	case errors.Is(err, errPartlyDone):
		return "incomplete"
	}
	return "refused"
}
