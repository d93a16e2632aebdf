package vettest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vonk/vonk/cmd/vettest"
)

// spy is a test whose failures are expected.
type spy struct {
	testing.TB
	complaints strings.Builder
}

func (s *spy) Error(args ...any) { fmt.Fprintln(&s.complaints, args...) }

func (s *spy) Fatalf(format string, args ...any) {
	s.Error(fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func complaints(t *testing.T, patterns ...string) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		vettest.Check(s, patterns...)
	}()
	<-done
	return s.complaints.String()
}

func TestAFindingOrAPackageThatDoesNotLoadFailsTheTest(t *testing.T) {
	vettest.Check(t, "../example")
	for pattern, want := range map[string]string{"./testdata/late": "least", "./missing": "missing"} {
		if got := complaints(t, pattern); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestWithoutPatternsTheWholeModuleIsChecked(t *testing.T) {
	engine, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(engine, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const path = "github.com/vonk/vonk"
	module := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":      strings.Replace(read("go.mod"), path, "job", 1) + fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", path, engine),
		"go.sum":      read("go.sum"),
		"cmd/main.go": read("cmd/vettest/testdata/late/main.go"),
		"lib/lib.go":  "package lib\n",
	} {
		file := filepath.Join(module, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(module, "lib"))
	if got := complaints(t); !strings.Contains(got, "main.go:") || !strings.Contains(got, "least") {
		t.Errorf("got %q", got)
	}
}
