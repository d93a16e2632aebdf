// Package ui shows people what an application does: progress bars, the event
// log, a simulation's trace, and the HTTP port of long-lived processes. It is
// part of the engine.
//
// Everything here listens to the driver's events, and nothing makes the
// schedulers wait.
package ui
