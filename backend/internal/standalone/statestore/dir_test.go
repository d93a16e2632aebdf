package statestore

import (
	"strings"
	"testing"
)

func TestAStateFolderServesOneMasterAtATime(t *testing.T) {
	dir := t.TempDir()
	first, err := OpenDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := OpenDir(dir); err == nil || !strings.Contains(err.Error(), "another master is using "+dir) {
		t.Errorf("a second master got %v", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	next, err := OpenDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	_ = next.Close()
}
