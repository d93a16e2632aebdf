// Package eventlog writes and reads the event log, and writes a simulation's trace.
// Both are JSON Lines, in which the field "event" has the name of a Go type.
package eventlog
