package memory_test

import (
	"testing"

	"github.com/vonk/vonk/executor/memory"
)

func TestSizeUnitsArePowersOf1024(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "3": 3 << 20, "3b": 3, "2k": 2 << 10, "2KB": 2 << 10, " 64 MiB ": 64 << 20, "1.5G": 3 << 29, "2Gi": 2 << 30, "1t": 1 << 40,
	} {
		if got, err := memory.ParseSize(text, 1<<20); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestWhatIsNotASizeIsRefused(t *testing.T) {
	for _, text := range []string{"", "g", "-1", "1,5g", "1e3", "1x", "1ib", "9999999999t"} {
		if got, err := memory.ParseSize(text, 1); err == nil {
			t.Errorf("%q: got %d", text, got)
		}
	}
}
