package textfile

import (
	"fmt"
	"slices"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

func FuzzDivide(f *testing.F) {
	f.Add([]byte{}, uint8(0), uint8(0), uint16(0))
	f.Add([]byte{0, 200, 0, 7, 255}, uint8(9), uint8(2), uint16(999))
	f.Add([]byte{1}, uint8(200), uint8(0), uint16(0))
	f.Fuzz(func(t *testing.T, sizes []byte, least, cores uint8, maxBytes uint16) {
		var files []store.File
		for i, size := range sizes[:min(len(sizes), 8)] {
			name := fmt.Sprint(i, []string{".txt", ".txt", ".gz"}[size%3])
			files = append(files, store.File{Path: store.Path{Name: name}, Size: int64(size) * int64(size) / 4})
		}
		partitions, err := Divide(files, Layout{Partitions: int(least), Parallelism: int(cores) + 1, MaxBytes: int64(maxBytes) + 1}, 1<<20)
		if err != nil || len(partitions) < max(int(least), 1) {
			t.Fatalf("got %d partitions, %v", len(partitions), err)
		}
		// The splits cover each file once, in order.
		var at int64
		for _, s := range slices.Concat(partitions...) {
			if len(files) == 0 || s.File != files[0] || s.Start != at || (s.End <= at && s.Size > 0) || (s.Partial() && decompressorOf(s.Path.Name) != nil) {
				t.Fatalf("at byte %d of the first of %v comes %+v", at, files, s)
			}
			if at = s.End; at == s.Size {
				files, at = files[1:], 0
			}
		}
		if len(files) > 0 {
			t.Fatalf("left out: %v from byte %d", files, at)
		}
	})
}
