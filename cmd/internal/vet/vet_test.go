package vet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindsTheMarkedLinesAndNoOthers(t *testing.T) {
	names, err := filepath.Glob("testdata/*/*.go")
	if err != nil || len(names) == 0 {
		t.Fatal("no cases:", err)
	}
	want := map[line]string{}
	for _, name := range names {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, text := range strings.Split(string(source), "\n") {
			if _, message, ok := strings.Cut(text, "// want "); ok {
				want[line{filepath.Base(name), i + 1}] = message
			}
		}
	}
	findings, err := Check("", nil, "./testdata/cases")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		at := line{filepath.Base(f.Position.Filename), f.Position.Line}
		if message, ok := want[at]; !ok || !strings.Contains(f.Message, message) {
			t.Errorf("unexpected: %s", f)
		}
		delete(want, at)
	}
	for at, message := range want {
		t.Errorf("%s:%d: missing %q", at.file, at.number, message)
	}
}
