package settings

import "testing"

func TestTheEventLogTakesAFileURL(t *testing.T) {
	for _, given := range []string{"/logs/a", "file:///logs/a"} {
		if got, err := logFile(given); err != nil || got != "/logs/a" {
			t.Errorf("%s gives %q, %v", given, got, err)
		}
	}
}
