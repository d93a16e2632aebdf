// Package vettest runs the checks of "vonk vet" in a Go test, with no need for the command:
//
//	func TestVet(t *testing.T) { vettest.Check(t) }
//
// The checks find code that gives one answer on local[N] and another on a cluster, such as a
// definition that reads a package variable which main has set. It is a package of its own, so
// that other tests do not link Go's type checker.
package vettest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/cmd/internal/vet"
)

// Check fails the test for each finding in the module that the test is in. Given patterns,
// such as ".", it checks only those packages and the module's packages that they import.
// To silence a finding, end its line with //vonk:ignore and your reason.
func Check(t testing.TB, patterns ...string) {
	t.Helper()
	dir := ""
	if len(patterns) == 0 {
		var err error
		if dir, err = moduleRoot(); err != nil {
			t.Fatalf("vonk vet: %v", err)
		}
		patterns = []string{"./..."}
		listFolders(dir)
	}
	findings, err := vet.Check(dir, nil, patterns...)
	if err != nil {
		t.Fatalf("vonk vet: %v", err)
	}
	for _, finding := range findings {
		t.Error(finding)
	}
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		} else if dir == filepath.Dir(dir) {
			return "", errors.New("the test is in no module")
		}
	}
	return "", err
}

// listFolders makes go test run the test again when a file or a package is added. The test cache
// sees what this process reads, but not what the go command lists for it.
func listFolders(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // the go command reports what it cannot read
		if err == nil && entry.IsDir() && path != root && (entry.Name() == "testdata" || strings.IndexAny(entry.Name(), "._") == 0) {
			return fs.SkipDir
		}
		return nil
	})
}
