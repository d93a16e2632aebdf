package scratch_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/vonk/vonk/executor/scratch"
)

func TestMakingAFolderRemovesAbandonedOnesAndNothingElse(t *testing.T) {
	parent := t.TempDir()
	live, err := scratch.Make(scratch.NewPath(parent))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = live.Remove() }()
	abandoned, foreign := scratch.NewPath(parent), filepath.Join(parent, "photos")
	for _, dir := range []string{abandoned, foreign} {
		if err := os.MkdirAll(filepath.Join(dir, "inner"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	next, err := scratch.Make(scratch.NewPath(parent))
	if err != nil {
		t.Fatal(err)
	}
	if err := next.Remove(); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(parent, "*")); !slices.Equal(left, []string{foreign, live.Path()}) {
		t.Fatalf("left: %v", left)
	}
}

func TestASharedFolderOutlastsItsOwnerUntilTheLastProcessLeaves(t *testing.T) {
	parent := t.TempDir()
	shared := scratch.NewPath(parent)
	if err := os.Mkdir(shared, 0o700); err != nil { // as if its owner had died
		t.Fatal(err)
	}
	leaveFirst, leaveLast := scratch.Share(shared), scratch.Share(shared)
	live, err := scratch.Make(scratch.NewPath(parent))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = live.Remove() }()
	scratch.Share(live.Path())()
	leaveFirst()
	if left, _ := filepath.Glob(filepath.Join(parent, "*")); len(left) != 2 {
		t.Fatalf("while both folders are held, there are %v", left)
	}
	leaveLast()
	if left, _ := filepath.Glob(filepath.Join(parent, "*")); !slices.Equal(left, []string{live.Path()}) {
		t.Fatalf("left: %v", left)
	}
}
