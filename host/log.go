package host

import (
	"context"
	"log/slog"
	"strings"
)

// slowTask begins the SDK's warning of a workflow task that took over five seconds.
const slowTask = "[TMPRL1104]"

// sdkLog lowers that warning to debug, as every tick that waits for its turn would cause it.
type sdkLog struct{ slog.Handler }

func (h sdkLog) Handle(ctx context.Context, record slog.Record) error {
	if strings.HasPrefix(record.Message, slowTask) {
		record.Level = slog.LevelDebug
	}
	if !h.Enabled(ctx, record.Level) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h sdkLog) WithAttrs(attrs []slog.Attr) slog.Handler { return sdkLog{h.Handler.WithAttrs(attrs)} }

func (h sdkLog) WithGroup(name string) slog.Handler { return sdkLog{h.Handler.WithGroup(name)} }
