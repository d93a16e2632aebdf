// Package ui shows people what an application does. It is part of the engine:
// programs turn its parts on with settings.
//
// Each part listens to the driver's events, and none makes the schedulers wait. A
// [Progress] draws bars on a terminal, a [Trace] writes a simulation's messages, and
// a [Monitor] keeps the event log and serves the pages:
//
//	monitor, err := ui.NewMonitor(ui.MonitorConfig{EventLog: "run.jsonl"})
//	...
//	defer monitor.Close()
//	config.Listeners = append(config.Listeners, monitor.Listen)
//	config.Prepare = append(config.Prepare, monitor.Attach)
package ui
