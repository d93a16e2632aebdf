package pages

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/executor/task"
)

func formatValue(unit status.Unit, n int64) string {
	switch {
	case unit == status.Nanoseconds:
		return timeline.Brief(time.Duration(n))
	case unit == status.Bytes && n != 0:
		return layout.Bytes(n)
	}
	return humanize.Comma(n)
}

func percent(part, whole int) int { return min(max(100*part/max(whole, 1), 0), 100) }

func plural(n int, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, thing, "")
}

func stageURL(set task.StageAttempt) string {
	return fmt.Sprintf("stage?id=%d&attempt=%d", set.Stage, set.Attempt)
}

func storageLevel(s task.Storage) string {
	switch {
	case s.Memory && s.Disk:
		return "memory and disk"
	case s.Memory:
		return "memory"
	case s.Disk:
		return "disk"
	}
	return ""
}
