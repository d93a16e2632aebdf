package tables

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/jsonfile"
	"github.com/vonk/vonk/rdd/rddtest"
)

// badRecord is what a user reads back from the quarantine.
type badRecord struct {
	File, Reason, Text string
	Line, Row          int
	WholeFile          bool `json:"whole_file"`
	Base64             []byte
}

// quarantined gives the files' names without their folders.
func quarantined(t *testing.T, dir string) []badRecord {
	t.Helper()
	all, err := rdd.ReadFiles(rddtest.Local(t), dir, jsonfile.Reader[badRecord]{}).Collect(t.Context())
	must(t, err)
	for i := range all {
		all[i].File = filepath.Base(all[i].File)
	}
	slices.SortFunc(all, func(a, b badRecord) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Row-b.Row) })
	return all
}

type narrow struct {
	ID   int8
	Item string
}

func TestABadRecordIsKeptWithItsFilePlaceReasonAndText(t *testing.T) {
	want := map[string]badRecord{
		"csv":     {Line: 3, Text: "300,\"two\nlines\""},
		"jsonl":   {Line: 2, Text: `{"ID":300,"Item":"two\nlines"}`},
		"parquet": {Row: 2, Text: `{"ID":300,"Item":"two\nlines"}`},
	}
	inEveryFormat(t, func(t *testing.T, kind string) {
		table := folderOf(t, map[string]string{"a": fileOf(t, kind, stored{1, "fig"}, stored{300, "two\nlines"}, stored{3, "plum"})})
		aside := filepath.Join(table, "bad")
		for range 2 { // the second run must not take the quarantine for input
			got, err := rdd.ReadFiles(rddtest.Local(t), table, readerOf[narrow](kind), rdd.Quarantine(aside)).Collect(t.Context())
			equal(t, got, err, []narrow{{1, "fig"}, {3, "plum"}})
		}
		kept, expected := quarantined(t, aside), want[kind]
		fails(t, errors.New(kept[0].Reason), "ID", "300", "int8")
		expected.File, expected.Reason = "a", kept[0].Reason
		equal(t, kept, nil, []badRecord{expected})
	})
}

// This is version 1 of the format, which users' own tools read.
func TestTheLinesOfAQuarantineKeepTheirForm(t *testing.T) {
	table, aside := folderOf(t, map[string]string{"a": "1\ncaf\xe9 <\n"}), t.TempDir()
	_, err := rdd.ParseTextFile(rddtest.Local(t), table, strconv.Atoi, rdd.Quarantine(aside)).Count(t.Context())
	must(t, err)
	names, err := filepath.Glob(aside + "/*")
	equal(t, len(names), err, 1)
	text, err := os.ReadFile(names[0])
	equal(t, string(text), err, `{"version":1,"file":"`+table+`/a","line":2,"byte":2,`+
		`"reason":"strconv.Atoi: parsing \"caf\\xe9 <\": invalid syntax","text":"caf\ufffd <","base64":"Y2Fm6SA8"}`+"\n")
}

type numbersIn struct {
	Path, Aside string
	Partitions  int
	Skipped     rdd.Counter
}

// flakyNumbers fails the first attempt of each task, after it has read most of its input.
var flakyNumbers = rdd.Define("flaky-numbers", func(sc *rdd.Context, in numbersIn) rdd.RDD[int] {
	numbers := rdd.ParseTextFile(sc, in.Path, strconv.Atoi, rdd.Quarantine(in.Aside), rdd.SkipBadRecords(in.Skipped), rdd.MinPartitions(in.Partitions))
	return numbers.TryFilter(func(tc *rdd.TaskContext, n int) (bool, error) {
		if n%100 == 99 && tc.Attempt() == 0 {
			return false, errors.New("not yet")
		}
		return true, nil
	})
})

func TestABadRecordIsKeptOnceWhateverRunsAgain(t *testing.T) {
	var text strings.Builder
	var want []badRecord
	for line := 1; line <= 2000; line++ {
		if line%70 > 0 {
			fmt.Fprintln(&text, line)
			continue
		}
		word := fmt.Sprint("word", line)
		_, err := strconv.Atoi(word)
		want = append(want, badRecord{File: "a", Line: line, Text: word, Reason: err.Error()})
		fmt.Fprintln(&text, word)
	}
	table, aside := folderOf(t, map[string]string{"a": text.String()}), t.TempDir()
	for i, start := range []func(testing.TB, ...rdd.Option) *rdd.Context{rddtest.Sim, rddtest.Cluster} {
		sc := start(t)
		in := numbersIn{table, aside, 3 + i, rdd.NewCounter(sc, "skipped")}
		numbers := flakyNumbers(sc, in)
		count, err := numbers.Count(t.Context())
		equal(t, count, err, int64(2000-len(want)))
		equal(t, in.Skipped.Value(), nil, int64(len(want)))
		_, err = numbers.Take(t.Context(), 80) // it meets only the first bad record
		must(t, err)
		equal(t, quarantined(t, aside), nil, want)
	}
}

func TestADamagedFileIsLeftOutWholeAndListedOnce(t *testing.T) {
	many := make([]stored, 20_000)
	for i := range many {
		many[i] = stored{i, fmt.Sprint("item ", i)}
	}
	inEveryFormat(t, func(t *testing.T, kind string) {
		whole := fileOf(t, kind, many...)
		packed := gzipOf(t, whole)
		files := map[string]string{"b.gz": packed[:len(packed)-100], "c.gz": "not packed"}
		switch kind {
		case "parquet":
			at := len(whole) * 9 / 10
			files = map[string]string{"b": whole[:at], "c": whole[:at] + "changed" + whole[at+len("changed"):], "d": ""}
		case "csv":
			files["d"] = whole + "1,\"cut\noff"
		}
		files["a"] = fileOf(t, kind, stored{1, "fig"})
		table, aside, sc := folderOf(t, files), t.TempDir(), rddtest.Local(t)
		_, err := rdd.ReadFiles(sc, table, readerOf[stored](kind), rdd.Quarantine(aside)).Count(t.Context())
		fails(t, err, table)

		damaged := rdd.NewCounter(sc, "damaged")
		got, err := rdd.ReadFiles(sc, table, readerOf[stored](kind), rdd.Quarantine(aside), rdd.SkipDamagedFiles(damaged), rdd.MinPartitions(7)).Collect(t.Context())
		equal(t, got, err, []stored{{1, "fig"}})
		kept := quarantined(t, aside)
		equal(t, []int{int(damaged.Value()), len(kept)}, nil, []int{len(files) - 1, len(files) - 1})
		for i, entry := range kept {
			if entry.File[0] != "bcd"[i] || !entry.WholeFile || entry.Reason == "" {
				t.Errorf("the quarantine has %+v", entry)
			}
		}
	})
}

func TestAFileThatLacksAColumnIsNotTakenForDamaged(t *testing.T) {
	for _, kind := range []string{"csv", "parquet"} {
		sc := rddtest.Local(t)
		table := folderOf(t, map[string]string{"a": fileOf(t, kind, stored{1, "fig"})})
		_, err := rdd.ReadFiles(sc, table, readerOf[sale](kind), rdd.SkipDamagedFiles(rdd.NewCounter(sc, "damaged"))).Count(t.Context())
		fails(t, err, `"Day"`)
	}
}
