package textfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/vonk/vonk/rdd/internal/store"
)

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func modelLines(text string) []string {
	lines := lineEnd.Split(text, -1)
	if last := len(lines) - 1; lines[last] == "" {
		return lines[:last]
	}
	return lines
}

func writeFile(t *testing.T, path string, content []byte) store.File {
	t.Helper()
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	files, err := store.List(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return files[0]
}

// readLines reads a file as its tasks would, and checks the position of some lines.
func readLines(f store.File, splitSize, maxLine int64, buffer int) (all []string, err error) {
	partitions, err := Divide([]store.File{f}, Layout{Parallelism: 1, MaxBytes: splitSize}, 1<<20)
	if err != nil {
		return nil, err
	}
	for _, split := range slices.Concat(partitions...) {
		opened, err := split.Open(context.Background(), Options{MaxLine: maxLine})
		if err != nil {
			return nil, err
		}
		opened.bufferSize = buffer
		for offset, line := range opened.Lines() {
			if all = append(all, line); len(all)%3 != 1 {
				continue
			}
			for _, at := range []int64{offset, offset + int64(len(line))} {
				if said := opened.position(at); said != fmt.Sprintf("%s:%d", f.Path, len(all)) {
					err = fmt.Errorf("line %d is said to be at %s", len(all), said)
				}
			}
		}
		err = opened.Outcome(err)
		if opened.Close(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func inUTF16(text string, order binary.AppendByteOrder) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return encoded
}

func gzipped(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(content); err != nil || w.Close() != nil {
		t.Fatal("cannot compress: ", err)
	}
	return packed.Bytes()
}

func zstded(t *testing.T, content []byte) []byte {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	return w.EncodeAll(content, nil)
}

func TestAnySplitAndBufferSizeGiveTheSameLines(t *testing.T) {
	pieces := []string{"\n", "\r", "\r\n", "a", "word ", "é", "😀", "\xff", "\x00", strings.Repeat("long", 20)}
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 150 {
		var text string
		for range random.IntN(16) {
			text += pieces[random.IntN(len(pieces))]
		}
		// UTF-16 that starts with a zero has the mark of UTF-32.
		valid := strings.TrimLeft(strings.ToValidUTF8(text, "?"), "\x00")
		for _, form := range []struct {
			name, text string
			content    []byte
		}{
			{"plain", text, []byte(text)},
			{"marked", text, []byte("\ufeff" + text)},
			{"little", valid, inUTF16(valid, binary.LittleEndian)},
			{"big", valid, inUTF16(valid, binary.BigEndian)},
			{"marked.gz", text, gzipped(t, []byte("\ufeff"+text))},
			{"little.GZ", valid, gzipped(t, inUTF16(valid, binary.LittleEndian))},
			{"plain.zst", text, zstded(t, []byte(text))},
		} {
			f := writeFile(t, filepath.Join(dir, form.name), form.content)
			split, buffer := 1+random.Int64N(1<<random.IntN(8)), 1+random.IntN(1<<random.IntN(8))
			if got, err := readLines(f, split, 1<<20, buffer); err != nil || !slices.Equal(got, modelLines(form.text)) {
				t.Fatalf("%s of %q in splits of %d and buffers of %d: got %q, %v", form.name, form.text, split, buffer, got, err)
			}
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("", uint8(0), uint8(0))
	f.Add("a\r\nb\r\r\n\nc", uint8(1), uint8(1))
	f.Add("\ufeff\ufeff\n", uint8(0), uint8(2))
	f.Fuzz(func(t *testing.T, text string, split, buffer uint8) {
		if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
			t.Skip("the model does not decode UTF-16")
		}
		file := writeFile(t, filepath.Join(t.TempDir(), "in"), []byte(text))
		got, err := readLines(file, int64(split)+1, 1<<30, int(buffer)+1)
		if want := modelLines(strings.TrimPrefix(text, "\ufeff")); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestALineIsReadWholeUpToTheLimit(t *testing.T) {
	long := strings.Repeat("x", 5*bufferSize)
	f := writeFile(t, filepath.Join(t.TempDir(), "in"), []byte("a\n"+long+"\r\nb"))
	if got, err := readLines(f, bufferSize, int64(len(long)), bufferSize); err != nil || !slices.Equal(got, []string{"a", long, "b"}) {
		t.Errorf("got %d lines, %v", len(got), err)
	}
	if _, err := readLines(f, bufferSize, int64(len(long)-1), bufferSize); err == nil || !strings.HasPrefix(err.Error(), f.Path.Name+":2: the line is over files.maxLineBytes") {
		t.Errorf("got %v", err)
	}
}

func TestAnArchiveCutOffAnywhereIsAnError(t *testing.T) {
	text := []byte("one\ntwo\nthree\n")
	// The standard library cannot write bzip2, so this is the same text, packed.
	bzipped, err := os.ReadFile("testdata/three.bz2")
	if err != nil {
		t.Fatal(err)
	}
	for name, packed := range map[string][]byte{"in.gz": gzipped(t, text), "in.zst": zstded(t, text), "in.bz2": bzipped} {
		path := filepath.Join(t.TempDir(), name)
		if got, err := readLines(writeFile(t, path, packed), 4, 100, 4); err != nil || !slices.Equal(got, modelLines(string(text))) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		for size := 1; size < len(packed); size++ {
			if got, err := readLines(writeFile(t, path, packed[:size]), 4, 100, 4); err == nil {
				t.Errorf("%d of the %d bytes of %s gave %q", size, len(packed), name, got)
			}
		}
	}
}
