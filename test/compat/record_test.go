// Package compat_test holds each release to the earlier ones.
//
// The records in testdata list what programs may rely on, a fact to a line. They only
// grow: after adding to the API, run go test ./test/compat -update.
//
// The files in testdata/stored were written by the format version in their name, and
// are never changed. A new version, or a new event, gets a new file beside them.
package compat_test

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"

	"github.com/vonk/vonk/rpcenv"
)

var update = flag.Bool("update", false, "add what is new to the records")

// vonk is the command, which TestMain builds.
var vonk string

func TestMain(m *testing.M) {
	rdd.Init()
	dir := must(os.MkdirTemp("", "vonk-compat-test-"))
	defer os.RemoveAll(dir)
	vonk = filepath.Join(dir, "vonk")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", vonk, "../../cmd/vonk").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lines(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// holdTo fails for each recorded fact that is no longer true, and each new one that is
// not recorded. Updating never takes a line out.
func holdTo(t *testing.T, record string, facts []string) {
	t.Helper()
	path := filepath.Join("testdata", record)
	recorded := lines(must(os.ReadFile(path)))
	if gone := without(recorded, facts); len(gone) > 0 {
		t.Errorf("programs may rely on these, which are gone or have changed:\n%s", strings.Join(gone, "\n"))
	}
	switch added := without(facts, recorded); {
	case len(added) == 0:
	case *update:
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("these are new. To promise them for good, run go test ./test/compat -update\n%s", strings.Join(added, "\n"))
	}
}

func without(all, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(fact string) bool {
		_, found := slices.BinarySearch(sorted, fact)
		return found
	})
}

// serve starts a command of vonk for the length of the test, and returns the line that
// it prints when it is ready, and what it has logged by then.
func serve(t *testing.T, args ...string) (line, logged string) {
	t.Helper()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), vonk, args...)
	cmd.Env, cmd.Stderr = sandbox(t), log
	output := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	line, err := bufio.NewReader(output).ReadString('\n')
	if logged = string(must(os.ReadFile(log.Name()))); err != nil {
		t.Fatalf("vonk %s did not start: %s", args[0], logged)
	}
	return strings.TrimSpace(line), logged
}

func run(t *testing.T, args ...string) []byte {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), vonk, args...)
	cmd.Env, cmd.Stderr = sandbox(t), &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("vonk %s: %v\n%s", strings.Join(args, " "), err, &log)
	}
	return output
}

var secret = rpcenv.NewSecret()

func sandbox(t *testing.T) []string {
	return []string{"HOME=" + t.TempDir(), rpcenv.SecretVariable + "=" + secret}
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %s: %.200s", url, response.Status, body)
	}
	return body
}
