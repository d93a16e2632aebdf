package rdd_test

import (
	"path/filepath"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
)

var doubledLines = rdd.Define("doubled-lines", func(sc *rdd.Context, path string) rdd.RDD[string] {
	return rdd.Map(rdd.TextFile(sc, path), func(line string) string { return line + line }).Coalesce(1)
})

func TestOldDataSurvivesUntilItsReplacementIsWhole(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		old := map[string]string{"_SUCCESS": "", "part-00000": "a\n", "part-00007": "b\n", ".hidden": "c"}
		dir, ctx := folderOf(t, old), t.Context()
		got(0, doubledLines(sc, dir).Save(ctx, dir, rdd.Text{})).fails(t, "already exists")
		got(0, flakyNumbers(sc, 9).Save(ctx, dir, rdd.Text{}, rdd.Overwrite())).fails(t, "out of luck")
		got(filesIn(t, dir), nil).is(t, old)

		doubled := doubledLines(sc, dir)
		got(0, doubled.Save(ctx, dir, rdd.Text{}, rdd.Overwrite())).ok(t)
		got(filesIn(t, dir), nil).is(t, map[string]string{"_SUCCESS": "", "part-00000": "aa\nbb\n"})
		got(doubled.Collect(ctx)).fails(t, "part-00000 has been cut or replaced")
	})
}

func TestAnOutputInsideItsInputIsNotRead(t *testing.T) {
	dir := folderOf(t, map[string]string{"in": "a\n"})
	out := filepath.Join(dir, "out")
	got(0, doubledLines(start(t, local), dir).SaveAsTextFile(t.Context(), out)).ok(t)
	got(filesIn(t, out), nil).is(t, map[string]string{"_SUCCESS": "", "part-00000": "aa\n"})
}

func TestCompressedPartsReadBackEvenIfEmpty(t *testing.T) {
	sc, ctx, want := start(t, local), t.Context(), []note{{1, "a\r\nb"}, {2, ""}}
	for codec, name := range map[string]string{"gzip": "part-00002.csv.gz", "ZSTD": "part-00002.csv.zst", "none": "part-00002.csv"} {
		out := filepath.Join(t.TempDir(), "out")
		got(0, rdd.Parallelize(sc, want, 3).Save(ctx, out, csvfile.Writer{}, rdd.Compress(codec))).ok(t)
		got(filesIn(t, out)[name] != "", nil).is(t, true)
		got(rdd.ReadFiles(sc, out, csvfile.Reader[note]{}).Collect(ctx)).is(t, want)
	}
}

func TestAStructThatEmbedsAPairIsWrittenWhole(t *testing.T) {
	type labelled struct {
		rdd.Pair[string, int]
		Label string
	}
	out := filepath.Join(t.TempDir(), "out")
	pairs := []rdd.Pair[int, labelled]{{1, labelled{rdd.KV("a", 2), "b"}}}
	got(0, rdd.Parallelize(start(t, local), pairs, 1).SaveAsTextFile(t.Context(), out)).ok(t)
	got(filesIn(t, out)["part-00000"], nil).is(t, "1\t{{a 2} b}\n")
}

func TestABadOutputIsRefusedBeforeAnyTaskAndChangesNothing(t *testing.T) {
	type unregistered struct{ rdd.Text }
	files := map[string]string{"file": "kept"}
	dir, sc := folderOf(t, files), start(t, local)
	t.Chdir(dir)
	history := record(sc)
	save := func(dir string, writer format.Writer, opts ...rdd.SaveOption) error {
		return rdd.Range(sc, 0, 4, 2).Save(t.Context(), dir, writer, opts...)
	}
	for want, err := range map[string]error{
		"path is empty":                 save("", rdd.Text{}, rdd.Overwrite()),
		"holds the working folder":      save(".", rdd.Text{}, rdd.Overwrite()),
		"it is a file, not a folder":    save("file", rdd.Text{}, rdd.Overwrite()),
		"not a directory":               save("file/out", rdd.Text{}),
		`cannot compress with "lz77"`:   save("out", rdd.Text{}, rdd.Compress("lz77")),
		"struct":                        save("out", csvfile.Writer{}),
		"format.Register":               save("out", unregistered{}),
		"nil":                           save("out", nil),
		"a whole bucket":                save("s3://bucket/", rdd.Text{}, rdd.Overwrite()),
		"must hold neither credentials": save("s3://id:secret@bucket/out", rdd.Text{}),
	} {
		got(0, err).fails(t, want)
	}
	got(history.take().tasks, nil).is(t, 0)
	got(filesIn(t, dir), nil).is(t, files)
}
