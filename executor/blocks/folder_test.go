package blocks

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/codec"
)

// servedFolder is a folder that one node writes, and another node serves.
type servedFolder struct {
	*Folder
	writer, reader *Manager
	address        string
	stop           func()
}

func serveFolder(t *testing.T, path string) servedFolder {
	worker := newNode(t, 0)
	f := servedFolder{Folder: NewFolder(path), writer: newNode(t, 1<<20), reader: newNode(t, 0), address: FolderAddress(worker.Address(), "name")}
	if path == "" {
		f.writer.config.Dir = ""
	}
	f.stop = f.Serve(worker.env, "name")
	f.writer.UseFolder(f.Folder, f.address)
	return f
}

func (f servedFolder) fails(t *testing.T, id ID, text string) {
	t.Helper()
	if _, err := f.reader.Get(t.Context(), f.address, id, 0); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%v gave %v, want %q", id, err, text)
	}
}

func onDiskAndInMemory(t *testing.T, test func(*testing.T, servedFolder)) {
	t.Run("on disk", func(t *testing.T) { test(t, serveFolder(t, t.TempDir())) })
	t.Run("in memory", func(t *testing.T) { test(t, serveFolder(t, "")) })
}

func TestSmallAndLargeOutputsInAFolderOutliveTheirWriter(t *testing.T) {
	onDiskAndInMemory(t, func(t *testing.T, f servedFolder) {
		written := [][3][][]byte{fill(t, f.writer.Store, 0, 10), fill(t, f.writer.Store, 1, 600_000)}
		ok(t, f.writer.Close())
		want := make([]int64, 3)
		for part, segments := range written {
			for segment, frames := range segments {
				got, err := f.reader.Get(t.Context(), f.address, ID{testGroup, int64(part)}, segment)
				if want[segment] += int64(len(got)); err != nil || !bytes.Equal(got, bytes.Join(frames, nil)) {
					t.Errorf("part %d, segment %d: %d bytes, %v", part, segment, len(got), err)
				}
			}
		}
		sizes := make([]int64, 3)
		if ok(t, f.reader.AddSizes(t.Context(), f.address, testGroup, []int64{0, 1}, sizes)); !slices.Equal(sizes, want) {
			t.Errorf("the sizes are %v, not %v", sizes, want)
		}
		f.RemoveShuffle(testGroup.Owner)
		f.fails(t, ID{testGroup, 0}, "is not there")
		f.stop()
		f.fails(t, ID{testGroup, 0}, "no service")
	})
}

func TestFaultsReachTheOutputsInAFolder(t *testing.T) {
	onDiskAndInMemory(t, func(t *testing.T, f servedFolder) {
		fill(t, f.writer.Store, 0, 10)
		ok(t, f.writer.Corrupt(Shuffle))
		f.fails(t, ID{testGroup, 0}, "checksum")
		fill(t, f.writer.Store, 1, 10)
		ok(t, f.Corrupt())
		f.fails(t, ID{testGroup, 0}, "checksum")
		f.fails(t, ID{testGroup, 1}, "checksum")
		f.writer.Lose(Shuffle)
		f.fails(t, ID{testGroup, 1}, "is not there")
		fill(t, f.writer.Store, 2, 10)
		f.Lose()
		ok(t, f.writer.Corrupt(Shuffle))
		f.fails(t, ID{testGroup, 2}, "is not there")
	})
}

func TestARequestReachesNothingOutsideItsFolder(t *testing.T) {
	parent := t.TempDir()
	ours, theirs := filepath.Join(parent, "ours"), filepath.Join(parent, "theirs")
	ok(t, os.Mkdir(ours, 0o700))
	ok(t, os.Mkdir(theirs, 0o700))
	f := serveFolder(t, ours)
	fill(t, serveFolder(t, theirs).writer.Store, 0, 10)

	f.fails(t, ID{Group{"../theirs", 1}, 0}, "is not there")
	ok(t, os.Symlink(filepath.Join(theirs, "1"), filepath.Join(ours, "1")))
	f.fails(t, ID{testGroup, 0}, "escapes")
	f.RemoveShuffle(1)
	_, err := os.Stat(filepath.Join(theirs, "1", "0"))
	ok(t, err)
	f.address += "/../theirs"
	f.fails(t, ID{testGroup, 0}, "no service")
}

// A worker answers the requests of executors of other builds, and the codec is positional.
func TestRequestsChangeOnlyWithFolderVersion(t *testing.T) {
	encoded, err := codec.Marshal(request{Group: Group{Shuffle, 3}, Parts: []int64{7, 8}, Segment: 2, Skip: 1, Compress: true, Further: 3})
	ok(t, err)
	byVersion := map[int]string{
		1: "0773687566666c65060307000000000000000800000000000000040201",
		2: "0773687566666c6506030700000000000000080000000000000004020106",
	}
	if got := hex.EncodeToString(encoded); got != byVersion[FolderVersion] {
		t.Errorf("a request is now %s: raise FolderVersion, and add the request here", got)
	}
}
