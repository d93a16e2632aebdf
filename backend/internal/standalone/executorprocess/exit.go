package executorprocess

import "github.com/vonk/vonk/executor"

// ExitPrefix starts the last line that an executor prints, if it knows why it ends.
const ExitPrefix = "vonk executor: "

// QuietExitReason explains the exit codes for which an executor prints no reason, because
// they are part of every application's end. It is empty for any other code.
func QuietExitReason(code int) string {
	switch code {
	case executor.ExitSignalled:
		return "it was asked to end by a signal"
	case executor.ExitLostPeer:
		return "it lost its driver or its worker"
	}
	return ""
}
