package settings

// monitoring holds the settings that say how a run can be watched.
type monitoring struct {
	EventLog string
	Progress bool
}

var monitoringEntries = []Entry{
	{"eventLog.file", "", "A file to write the application's events to.",
		text(func(s *Settings) *string { return &s.EventLog })},
	{"ui.showConsoleProgress", "true", "Whether stages get progress bars when standard error is a terminal.",
		boolean(func(s *Settings) *bool { return &s.Progress })},
}
