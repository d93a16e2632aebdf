package resume

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/zeebo/xxh3"
)

// FuzzStoredFiles reads each input as a manifest, as an entry and as _RESUME.
func FuzzStoredFiles(f *testing.F) {
	const stored = "../../../test/compat/testdata/stored/"
	names, _ := filepath.Glob(stored + "resume-1/*") // the pattern is valid
	for _, name := range append(names, stored+"checkpoint-owner-1") {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkRecord[manifest](t, data)
		checkRecord[entry](t, data)
		if view, owner, err := parseOwner(data); err == nil {
			text := fmt.Appendf(nil, ownerFormat, view, owner.Bucket, owner.Name)
			if viewAgain, ownerAgain, err := parseOwner(text); err != nil || viewAgain != view || ownerAgain != owner {
				t.Errorf("%s came back as %q, %+v, %v", text, viewAgain, ownerAgain, err)
			}
		}
	})
}

// checkRecord does not repair the checksum of a changed input, since msgpack may trust the lengths in a record.
func checkRecord[R manifest | entry](t *testing.T, data []byte) {
	decode := func(data []byte) (record R, end int64, err error) {
		end, err = decodeRecord(bytes.NewReader(data), int64(len(data)), &record)
		return record, end, err
	}
	record, end, err := decode(data)
	if err != nil {
		if !errors.Is(err, errDamaged) && !errors.As(err, new(newerError)) {
			t.Errorf("a file that is neither damaged nor newer got %v", err)
		}
		return
	}
	if end > int64(len(data)) || xxh3.Hash(data[prefixSize:end]) != binary.LittleEndian.Uint64(data[prefixSize-8:]) {
		t.Fatalf("a record that ends at %d of %d bytes does not match its checksum", end, len(data))
	}
	encoded, err := encodeRecord(&record)
	if err != nil {
		t.Fatal(err)
	}
	again, _, err := decode(encoded)
	if diff := cmp.Diff(record, again, cmpopts.EquateEmpty(), cmpopts.EquateNaNs(), cmpopts.IgnoreUnexported(entry{}, Checkpoint{})); err != nil || diff != "" {
		t.Errorf("the record came back with %v (-before +after)\n%s", err, diff)
	}
	at := int64(xxh3.Hash(data) % uint64(end)) // the bytes after the record let the fuzzer choose the place
	flipped := slices.Clone(data)
	flipped[at] ^= 1
	for _, damaged := range [][]byte{data[:at], flipped} {
		if _, _, err := decode(damaged); err == nil {
			t.Errorf("damage at byte %d is not seen", at)
		}
	}
}
