// Package cluster_test runs masters, workers, drivers and executors as real
// processes. What takes a long time-out to show is tested in the simulator,
// beside the standalone package.
package cluster_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

const (
	distinctWords = 100
	// Each word of the corpus comes this often.
	repeats = 12
)

// These are made once, by TestMain.
var vonk, probe, noInit, supervised, corpus string

func TestMain(m *testing.M) {
	rdd.Init()
	// The tests mostly wait, so more of them than there are cores may run at once.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	for _, setting := range awsEnv {
		if name, value, _ := strings.Cut(setting, "="); os.Setenv(name, value) != nil {
			panic(name)
		}
	}
	dir, err := os.MkdirTemp("", "vonk-cluster-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	vonk, probe, noInit, corpus = filepath.Join(dir, "vonk"), filepath.Join(dir, "probe"), filepath.Join(dir, "noinit"), filepath.Join(dir, "corpus")
	supervised = filepath.Join(dir, "supervised")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "../../cmd/vonk", "./testdata/probe", "./testdata/noinit", "./testdata/supervised")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	var text strings.Builder
	for i := range distinctWords * repeats / 2 {
		fmt.Fprintf(&text, "w%d w%d\n", i%distinctWords, (i+7)%distinctWords)
	}
	if err := os.WriteFile(corpus, []byte(text.String()), 0o600); err != nil {
		panic(err)
	}
	m.Run()
}

// wordCounts is what the probe prints for the corpus.
func wordCounts() string {
	var lines []string
	for i := range distinctWords {
		lines = append(lines, fmt.Sprintf("w%d %d\n", i, repeats))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
