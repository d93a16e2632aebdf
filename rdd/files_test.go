package rdd_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
)

// folderOf makes a folder with these files and their texts.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		got(0, os.MkdirAll(filepath.Dir(path), 0o700)).ok(t)
		got(0, os.WriteFile(path, []byte(text), 0o600)).ok(t)
	}
	return dir
}

func gzipOf(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	got(w.Write([]byte(text))).ok(t)
	got(0, w.Close()).ok(t)
	return packed.String()
}

func TestSeveralPathsAreReadInOrderAndEachFileOnce(t *testing.T) {
	t.Chdir(folderOf(t, map[string]string{
		"a.txt": "a", "b.txt": "b", "x, y.txt": "comma", "day/1/c.GZ": gzipOf(t, "c"), "day/empty.gz": "",
		"day/_SUCCESS": "marker", "day/.c.crc": "checksum", "day/_temporary/0/part": "unfinished",
	}))
	sc, ctx := start(t, local), t.Context()
	got(rdd.TextFile(sc, "b.txt, day,{a,b}.txt").Collect(ctx)).is(t, []string{"b", "c", "a"})
	got(rdd.TextFile(sc, "x, y.txt", rdd.MorePaths("./a.txt", "a.txt")).Collect(ctx)).is(t, []string{"comma", "a"})
	got(rdd.TextFile(sc, "a.txt,*.csv").Count(ctx)).fails(t, "TextFile at files_test.go", "input *.csv: no such file")
	got(rdd.TextFile(sc, "s3://bucket/key").Count(ctx)).fails(t, `import _ "github.com/vonk/vonk/rdd/s3"`)
}

func TestManySmallFilesMakeFewPartitions(t *testing.T) {
	files := map[string]string{}
	for i := range 500 {
		files[fmt.Sprint(i)] = "line\n"
	}
	lines := rdd.TextFile(start(t, local), folderOf(t, files))
	got(lines.Count(t.Context())).is(t, 500)
	got(lines.NumPartitions(t.Context())).is(t, 3)
}

func TestAMarkOutranksTheNamedEncodingAndOtherBytesPassThrough(t *testing.T) {
	dir := folderOf(t, map[string]string{"1": "caf\xe9", "2": "\ufeffcafé", "3": "\xff\xfec\x00a\x00f\x00\xe9\x00", "4.gz": gzipOf(t, "caf\xe9")})
	sc, ctx := start(t, local), t.Context()
	got(rdd.TextFile(sc, dir, rdd.MinPartitions(9)).Collect(ctx)).is(t, []string{"caf\xe9", "café", "café", "caf\xe9"})
	got(rdd.TextFile(sc, dir, rdd.MinPartitions(9), rdd.Encoding("Latin1")).Collect(ctx)).is(t, []string{"café", "café", "café", "café"})
	got(rdd.TextFile(sc, dir, rdd.Encoding("ansi")).Count(ctx)).fails(t, `the encoding "ansi" is not known`)
}

func TestAnArchiveIsStreamed(t *testing.T) {
	// Its end is cut off, which a reader that unpacked it whole would find.
	packed := gzipOf(t, strings.Repeat("the same line\n", 300_000))
	lines := rdd.TextFile(start(t, local), folderOf(t, map[string]string{"large.gz": packed[:len(packed)-9]}))
	got(lines.First(t.Context())).is(t, "the same line")
	got(lines.Count(t.Context())).fails(t, "large.gz", "unexpected EOF")
}

func TestABadRecordIsNotRetried(t *testing.T) {
	var tries atomic.Int64
	sc := start(t, local, "task.maxFailures", "4")
	numbers := rdd.ParseTextFile(sc, folderOf(t, map[string]string{"in": "1\n2\nthree\n"}), func(line string) (int, error) {
		if line == "three" {
			tries.Add(1)
		}
		return strconv.Atoi(line)
	})
	got(numbers.Count(t.Context())).fails(t, "in:3: ", `"three"`)
	got(tries.Load(), nil).is(t, 1)
}

type note struct {
	ID   int
	Text string
}

type notes struct {
	All     rdd.RDD[note]
	Skipped rdd.Counter
}

var notesIn = rdd.Define("notes", func(sc *rdd.Context, path string) notes {
	skipped := rdd.NewCounter(sc, "skipped")
	return notes{rdd.ReadFiles(sc, path, csvfile.Reader[note]{}, rdd.MinPartitions(23), rdd.SkipBadRecords(skipped)), skipped}
})

func TestQuotedLineEndsAtSplitsAreOneRecordAndBadOnesAreCountedOnce(t *testing.T) {
	text, want := "id,text\n", []note(nil)
	for i := range 20 {
		want = append(want, note{i, "looks like rows\n7,a\n8,b\n"})
		text += fmt.Sprintf("%d,\"%s\"\nnone,bad\n", i, want[i].Text)
	}
	dir := folderOf(t, map[string]string{"notes.csv": text})
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		n := notesIn(sc, dir)
		for range 2 {
			got(n.All.Collect(t.Context())).is(t, want)
			got(n.Skipped.Value(), nil).is(t, 20)
		}
	})
}
