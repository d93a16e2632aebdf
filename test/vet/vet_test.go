package vet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestVetAndSubmitShowFindings(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	// The test cache sees what this process reads, but not what go build does.
	for _, dir := range []string{"../../cmd/vonk", "../../cmd/internal/vet", "../../cmd/jobs", "testdata/clock"} {
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
	}
	vonk := filepath.Join(t.TempDir(), "vonk")
	if out, err := exec.Command("go", "build", "-o", vonk, "../../cmd/vonk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const finding = `testdata/clock/main.go:11:70: definition "now" reads the clock`
	for _, c := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"vet ./testdata/clock", 1, finding, "//vonk:ignore"},
		{"vet ../../cmd/...", 0, "", ""},
		{"vet ./missing", 1, "", "missing"},
		{"vet", 2, "", "usage"},
		{"submit ./testdata/clock --master x", 0, "ran [--master x]", "warning: " + finding},
		{"submit testdata/clock/main.go", 0, "ran []", "warning: " + finding},
		{"submit ./missing", 1, "", "no package or binary"},
		{"submit ../../cmd/jobs", 1, "", "not a main package"},
	} {
		var stdout, stderr strings.Builder
		cmd := exec.Command(vonk, strings.Fields(c.args)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("want %+v, got %v\nstdout: %s\nstderr: %s", c, err, &stdout, &stderr)
		}
	}
}
