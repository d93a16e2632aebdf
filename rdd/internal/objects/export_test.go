package objects

import (
	"testing"
	"time"
)

// SetLimits holds for the rest of a test.
func SetLimits(t *testing.T, silence time.Duration, copySize int64) {
	usualSilence, usualSize := silenceLimit, maxCopy
	t.Cleanup(func() { silenceLimit, maxCopy = usualSilence, usualSize })
	silenceLimit, maxCopy = silence, copySize
}

// Request runs a request under a limit on silence.
var Request = bucket{dialect: portable{}}.request
