package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func FuzzParseHolder(f *testing.F) {
	stored, err := os.ReadFile("../../../test/compat/testdata/stored/lock-1")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(stored), "app-1", int64(2))
	f.Add(string(stored[:len(stored)-9]), "a\"\n\xff", int64(-1))
	f.Add("process 1 on a\nRANDOM\nvonk-lock 2 1 \"a\" \"\" \"app-1\" 1\n", "", int64(0))
	f.Fuzz(func(t *testing.T, text, submission string, number int64) {
		h := ParseHolder([]byte(text))
		printed := h.description + "\nRANDOM\n" + fmt.Sprintf(holderFormat, h.pid, h.host, h.processTable, h.attempt.Submission, h.attempt.Number)
		if again := ParseHolder([]byte(printed)); again != h {
			t.Errorf("%+v came back as %+v", h, again)
		}
		if !strings.Contains(text, "\nvonk-lock") && h != (Holder{description: h.description}) {
			t.Errorf("a text without the line vonk-lock names the holder %+v", h)
		}
		own := Attempt{submission, number}
		ctx := Session{Attempt: own}.Attach(t.Context())
		if h := ParseHolder([]byte(DescribeHolder(ctx))); h.attempt != own || h.pid != os.Getpid() || h.IsSuperseded(ctx) || h.HasExited() {
			t.Errorf("the lock of attempt %+v names the holder %+v", own, h)
		}
	})
}
