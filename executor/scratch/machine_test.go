package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// No folder here is locked, which is how a live folder of another machine looks on NFS.
func TestAnotherMachinesFolderIsLeftUntilItIsOld(t *testing.T) {
	here, parent := thisMachine(), t.TempDir()
	folders := []struct {
		name     string
		age      time.Duration
		wantKept bool
	}{
		{machine{"other", "other"}.folderName("LIVE"), 24 * time.Hour, true},
		{machine{"other", "other"}.folderName("OLD"), foreignLifetime + time.Hour, false},
		{prefix + "FIRSTRELEASE", time.Hour, true},
		{machine{here.host, "other"}.folderName("BEFOREREBOOT"), 0, false},
		{machine{"other", here.boot}.folderName("CONTAINER"), 0, false},
	}
	for _, f := range folders {
		path := filepath.Join(parent, f.name)
		if err := os.Mkdir(path, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-f.age)); err != nil {
			t.Fatal(err)
		}
	}
	sweep(parent)
	for _, f := range folders {
		if _, err := os.Stat(filepath.Join(parent, f.name)); (err == nil) != f.wantKept {
			t.Errorf("%s: kept is %t", f.name, err == nil)
		}
	}
}

func TestAnotherMachinesFolderIsLeftWhileItsOwnerLives(t *testing.T) {
	parent := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		dir, err := Make(filepath.Join(parent, machine{"other", "other"}.folderName("LIVE")))
		if err != nil {
			t.Fatal(err)
		}
		// This machine would not see the lock. The file system does not go by the test's clock.
		if err := errors.Join(dir.lock.Close(), os.Chtimes(dir.path, time.Time{}, time.Now())); err != nil {
			t.Fatal(err)
		}
		time.Sleep(3 * foreignLifetime)
		sweep(parent)
		if _, err := os.Stat(dir.path); err != nil {
			t.Error(err)
		}
	})
}
