package settings

import (
	"errors"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/internal/store"
)

// monitoring holds the settings that say how a run can be watched.
type monitoring struct {
	EventLog, EventLogDir string
	Progress              bool

	UI    bool
	Pages ui.PagesConfig
}

var monitoringEntries = []Entry{
	{"eventLog.file", "", "A file to write the application's [events](monitoring.md#the-event-log) to.",
		parsed("text", logFile, func(s *Settings) *string { return &s.EventLog })},
	{"eventLog.dir", "", "A folder for them instead, in which each run makes a file of its own.",
		parsed("text", onDisk, func(s *Settings) *string { return &s.EventLogDir })},
	{"ui.showConsoleProgress", "true", "Whether stages get progress bars when standard error is a terminal.",
		boolean(func(s *Settings) *bool { return &s.Progress })},
	{"ui.enabled", "false", "Whether the driver serves its [pages](monitoring.md). `vonk run` and `vonk submit` turn it on.",
		boolean(func(s *Settings) *bool { return &s.UI })},
	{"ui.host", "127.0.0.1", "The address that the pages listen on. Any but loopback needs a token in `VONK_UI_TOKEN`.",
		text(func(s *Settings) *string { return &s.Pages.Host })},
	{"ui.port", "4040", "The first of 100 ports that the pages try. 0 takes a free one.",
		count(0, 65535, func(s *Settings) *int { return &s.Pages.Port })},
	{"ui.retainedJobs", strconv.Itoa(ui.DefaultRetainedJobs), "The most jobs that the pages keep.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Pages.RetainedJobs })},
	{"ui.retainedStages", strconv.Itoa(ui.DefaultRetainedStages), "The most stages. They are forgotten with their job.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Pages.RetainedStages })},
	{"ui.retainedTasks", strconv.Itoa(ui.DefaultRetainedTasks), "The most successful tasks, of all stages together.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Pages.RetainedTasks })},
}

// onDisk takes a path or a file URL, which is how Spark's users write it.
func onDisk(text string) (string, error) {
	path, err := store.Parse(text)
	if path.Bucket != "" {
		err = errors.New("an event log is written to the driver's disk: give a path, and copy the log afterwards")
	}
	return path.Name, err
}

// logFile refuses a name that would have readers take the log for a compressed one.
func logFile(text string) (string, error) {
	if ext := strings.ToLower(filepath.Ext(text)); ext == ".gz" || ext == ".zst" {
		return "", errors.New("an event log is written as plain text: leave out " + ext + ", and compress it afterwards")
	}
	return onDisk(text)
}
