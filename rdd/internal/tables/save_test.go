package tables_test

import (
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/jsonfile"
	"github.com/vonk/vonk/rdd/parquetfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, opts ...rdd.Option) *rdd.Context {
	sc := must(rdd.NewContext(append(opts, rdd.Master("local[2]"), rdd.Set("log.level", "disabled"))...))
	t.Cleanup(func() { must(0, sc.Stop()) })
	return sc
}

func save[T any](t *testing.T, sc *rdd.Context, records []T, dir string, writer format.Writer, opts ...rdd.SaveOption) error {
	return rdd.Parallelize(sc, records, 1).Save(t.Context(), dir, writer, opts...)
}

var jobInName = regexp.MustCompile(`part-\d{8}T[\d.]{10}-[A-Z2-7]{12}-`)

// filesIn returns each file's name and text, in order. A name that is unique to a job has JOB in it.
func filesIn(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // a missing folder has none
		if err == nil && !entry.IsDir() {
			files = append(files, jobInName.ReplaceAllString(path[len(dir)+1:], "part-JOB-")+" "+string(must(os.ReadFile(path))))
		}
		return err
	})
	return files
}

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%.2000s", diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s", err, text)
	}
}

type Place struct {
	Country *string `csv:"land" json:"land" parquet:"land"`
	City    string
}

type sale struct {
	Day int32
	Place
	Secret string `csv:"-" json:"-" parquet:"-"`
	Price  float64
}

var sales = []sale{{1, Place{new("NL"), "Ede"}, "", 1.5}, {2, Place{nil, "Ys"}, "x", 2}, {1, Place{new("a/b"), "Ur"}, "", 3}, {2, Place{nil, "Oz"}, "", 4}, {1, Place{new("NL"), "Ee"}, "", 5}}

func TestPartitionColumnsNameTheFoldersAndAreLeftOutOfTheFiles(t *testing.T) {
	sc, by := start(t), rdd.PartitionedBy("day", "land")
	columns := []format.Column{{Name: "Day", Kind: format.Int}, {Name: "land", Kind: format.String}, {Name: "City", Kind: format.String}, {Name: "Price", Kind: format.Float}}
	var rows []format.Row
	for _, s := range sales {
		row := format.Row{{Kind: format.Int, Int: int64(s.Day)}, {}, {Kind: format.String, Text: s.City}, {Kind: format.Float, Float: s.Price}}
		if s.Country != nil {
			row[1] = format.Value{Kind: format.String, Text: *s.Country}
		}
		rows = append(rows, row)
	}
	type stored struct {
		City  string
		Price float64
	}
	for _, f := range []struct {
		structs, rows format.Writer
		reader        format.Reader[stored]
		columns       format.Reader[[]format.Column]
	}{
		{csvfile.Writer{}, csvfile.Writer{Columns: columns}, csvfile.Reader[stored]{}, csvfile.Header{}},
		{&jsonfile.Writer{}, jsonfile.Writer{Columns: columns}, jsonfile.Reader[stored]{}, jsonfile.Keys{}},
		{parquetfile.Writer{}, parquetfile.Writer{Columns: columns}, parquetfile.Reader[stored]{}, parquetfile.Schema{}},
	} {
		ofStructs, ofRows := t.TempDir()+"/t", t.TempDir()+"/t"
		must(0, save(t, sc, sales, ofStructs, f.structs, by))
		must(0, save(t, sc, rows, ofRows, f.rows, by))
		for _, dir := range []string{ofStructs, ofRows} {
			wantSame(t, len(filesIn(dir)), 4)
			for folder, want := range map[string][]stored{
				"day=1/land=NL": {{"Ede", 1.5}, {"Ee", 5}}, "day=1/land=a%2Fb": {{"Ur", 3}}, "day=2/land=__HIVE_DEFAULT_PARTITION__": {{"Ys", 2}, {"Oz", 4}},
			} {
				file := filepath.Join(dir, folder, "part-00000"+f.structs.Extension())
				wantSame(t, must(rdd.ReadFiles(sc, file, f.reader).Collect(t.Context())), want)
				found := format.Union(must(rdd.ReadFiles(sc, file, f.columns).Collect(t.Context()))...)
				if len(found) != 2 || found[0].Name != "City" || found[1].Name != "Price" {
					t.Errorf("%s has the columns %v", file, found)
				}
			}
		}
	}
}

func TestEachTypeOfFieldIsSpelledInItsFolder(t *testing.T) {
	type typed struct {
		B bool
		U uint64
		F float32
		D time.Time `json:",date"` //nolint:staticcheck // the option is Vonk's own
		T time.Time
		A netip.Addr
		V *int `json:"v,omitempty"`
	}
	zone, dir := time.FixedZone("", 2*3600), t.TempDir()+"/t"
	midnight := time.Date(2024, 1, 2, 0, 0, 0, 0, zone)
	record := typed{true, 1 << 63, 0.1, midnight, midnight, netip.MustParseAddr("::1"), new(7)}
	must(0, save(t, start(t), []typed{record}, dir, jsonfile.Writer{}, rdd.PartitionedBy("B", "U", "F", "D", "T", "A")))
	wantSame(t, filesIn(dir), []string{
		"B=true/U=9223372036854775808/F=0.1/D=2024-01-02/T=2024-01-01 22%3A00%3A00/A=%3A%3A1/part-00000.jsonl {\"v\":7}\n", "_SUCCESS ",
	})
}

func TestATimeWithoutAZoneHasTheSameValueInAFolderAsInAFile(t *testing.T) {
	type visit struct {
		At time.Time `parquet:"at,zoneless"`
		N  int
	}
	sc, nine := start(t), time.Date(2024, 1, 2, 9, 0, 0, 0, time.FixedZone("", 2*3600))
	rows := parquetfile.Writer{Columns: []format.Column{{Name: "at", Kind: format.Time, Zoneless: true}, {Name: "N", Kind: format.Int}}}
	for _, by := range []string{"N", "at"} {
		dir := t.TempDir()
		must(0, save(t, sc, []visit{{nine, 1}}, dir+"/structs", parquetfile.Writer{}, rdd.PartitionedBy(by)))
		must(0, save(t, sc, []format.Row{{{Kind: format.Time, Time: nine}, {Kind: format.Int, Int: 1}}}, dir+"/rows", rows, rdd.PartitionedBy(by)))
		want := visit{time.Date(2024, 1, 2, 9, 0, 0, 0, time.UTC), 1}
		wantSame(t, must(rdd.ReadFiles(sc, dir, parquetfile.Reader[visit]{}).Collect(t.Context())), []visit{want, want})
	}
}

type entry struct {
	K string
	V int
}

func TestOddValuesStayInsideTheTableOrAreRefused(t *testing.T) {
	sc, parent, by := start(t), t.TempDir(), rdd.PartitionedBy("K")
	must(0, save(t, sc, []entry{{"..", 1}, {"", 2}, {"../../x", 3}, {"__HIVE_DEFAULT_PARTITION__", 4}}, parent+"/t", csvfile.Writer{NoHeader: true}, by))
	want := []string{
		"t/K=/part-00000.csv 2\n", "t/K=%5F_HIVE_DEFAULT_PARTITION__/part-00000.csv 4\n", "t/K=.%2E/part-00000.csv 1\n", "t/K=..%2F..%2Fx/part-00000.csv 3\n", "t/_SUCCESS ",
	}
	wantError(t, save(t, sc, []entry{{"a", 1}, {strings.Repeat("é", 127), 2}}, parent+"/long", csvfile.Writer{}, by), `record 2 of partition 0: the partition column "K" has a value that is too long`)
	wantError(t, save(t, sc, []entry{{"\xff", 1}}, parent+"/bytes", csvfile.Writer{}, by), "not UTF-8")
	wantSame(t, filesIn(parent), want)
}

func TestAppendAndReplaceKeepWhatTheyShouldAndWriteNoEmptyFiles(t *testing.T) {
	type hit struct{ Day, Hour, N int }
	sc, dir := start(t), t.TempDir()+"/t"
	load := func(mode rdd.SaveOption, hits ...hit) []string {
		must(0, rdd.Parallelize(sc, hits, 1).Save(t.Context(), dir, csvfile.Writer{}, rdd.PartitionedBy("day", "hour"), mode))
		return filesIn(dir)[1:] // after _SUCCESS
	}
	file := func(day, hour, n int) string {
		return fmt.Sprintf("day=%d/hour=%d/part-JOB-00000.csv N\n%d\n", day, hour, n)
	}
	wantSame(t, load(rdd.Append()), []string{})
	load(rdd.Append(), hit{1, 1, 1}, hit{1, 2, 2}, hit{2, 1, 3})
	wantSame(t, len(load(rdd.Append(), hit{1, 1, 4})), 4)
	wantSame(t, load(rdd.ReplacePartitions(), hit{1, 1, 5}), []string{file(1, 1, 5), file(1, 2, 2), file(2, 1, 3)})
	wantSame(t, load(rdd.ReplacePartitions("Day"), hit{1, 3, 6}), []string{file(1, 3, 6), file(2, 1, 3)})
	wantSame(t, load(rdd.ReplacePartitions()), []string{file(1, 3, 6), file(2, 1, 3)})
	wantSame(t, load(rdd.Overwrite(), hit{3, 1, 7}), []string{"day=3/hour=1/part-00000.csv N\n7\n"})

	lines := t.TempDir() + "/lines"
	must(0, save(t, sc, []string{"a"}, lines, rdd.Text{}))
	must(0, rdd.TextFile(sc, lines, rdd.MinPartitions(3)).Save(t.Context(), lines, rdd.Text{}, rdd.Append()))
	wantSame(t, filesIn(lines), []string{"_SUCCESS ", "part-00000 a\n", "part-JOB-00000 a\n"})
}

func TestReplacingWithAColumnOfOnlyNullsKeepsTheOtherPartitions(t *testing.T) {
	sc, dir, by := start(t), t.TempDir()+"/t", rdd.PartitionedBy("K")
	must(0, save(t, sc, []entry{{"a", 1}, {"b", 2}}, dir, csvfile.Writer{}, by))
	writer := csvfile.Writer{Columns: []format.Column{{Name: "K", Kind: format.Null}, {Name: "V", Kind: format.Int}}}
	for _, v := range []int64{3, 4} {
		must(0, save(t, sc, []format.Row{{{}, {Kind: format.Int, Int: v}}}, dir, writer, by, rdd.ReplacePartitions()))
	}
	wantSame(t, filesIn(dir), []string{
		"K=__HIVE_DEFAULT_PARTITION__/part-JOB-00000.csv V\n4\n", "K=a/part-00000.csv V\n1\n", "K=b/part-00000.csv V\n2\n", "_SUCCESS ",
	})
}

func TestAnAppendOfAnotherShapeIsRefusedBeforeAnyTaskRuns(t *testing.T) {
	type narrow struct {
		K string
		V int32
	}
	type text struct{ K, V string }
	type renamed struct {
		K string
		W int
	}
	type numbered struct{ K, V int }
	type optional struct {
		V *int64
		K string
	}
	sc, by := start(t), rdd.PartitionedBy("K")
	for _, w := range []format.Writer{csvfile.Writer{}, jsonfile.Writer{}, parquetfile.Writer{}} {
		dir := t.TempDir() + "/t"
		must(0, save(t, sc, []entry{{"a", 1}}, dir, w, by, rdd.Compress("gzip")))
		before := filesIn(dir)
		unrun := rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) entry { panic("a task ran") })
		wantError(t, unrun.Save(t.Context(), dir, w, rdd.Append()), "is partitioned by K, and the new records are not partitioned")
		wantError(t, unrun.Save(t.Context(), dir, w, rdd.ReplacePartitions(), rdd.PartitionedBy("V")), "the new records are partitioned by V")
		wantError(t, save(t, sc, []numbered{{}}, dir, w, by, rdd.Append()), `"a" is not a value of kind int`)
		switch w.(type) {
		case csvfile.Writer:
			wantError(t, save(t, sc, []renamed{{}}, dir, w, by, rdd.Append()), `its header is ["V"], and that of the new files would be ["W"]`)
			wantError(t, unrun.Save(t.Context(), dir, parquetfile.Writer{}, by, rdd.Append()), "not Parquet")
		case jsonfile.Writer:
			wantError(t, save(t, sc, []text{{}}, dir, w, by, rdd.Append()), `key "V" holds a number, and that of the new records holds a string`)
		default:
			wantError(t, save(t, sc, []narrow{{}}, dir, w, by, rdd.Append()), `column "v" is int64, and that of the new records is int32`)
			wantError(t, save(t, sc, []renamed{{}}, dir, w, by, rdd.Append()), `lacks the column "w"`)
		}
		wantSame(t, filesIn(dir), before)
		if err := save(t, sc, []optional{{nil, "b"}}, dir, w, by, rdd.Append()); err != nil {
			t.Error(err)
		}
	}
}

func TestRowsAreFittedToTheColumnsOfTheTable(t *testing.T) {
	type order struct {
		Day   int
		Price *float64
		Count *int
	}
	sc := start(t)
	for _, by := range [][]rdd.SaveOption{nil, {rdd.PartitionedBy("Day")}} {
		for _, f := range []struct {
			writer func([]format.Column) format.Writer
			reader format.Reader[order]
		}{
			{func(c []format.Column) format.Writer { return csvfile.Writer{Columns: c} }, csvfile.Reader[order]{}},
			{func(c []format.Column) format.Writer { return parquetfile.Writer{Columns: c} }, parquetfile.Reader[order]{}},
		} {
			dir := t.TempDir() + "/t"
			load := func(line string) error {
				in := filepath.Join(t.TempDir(), "in.jsonl")
				must(0, os.WriteFile(in, []byte(line), 0o600))
				columns := format.Union(must(rdd.ReadFiles(sc, in, jsonfile.Keys{}).Collect(t.Context()))...)
				return rdd.ReadFiles(sc, in, jsonfile.Reader[format.Row]{Columns: columns}).Save(t.Context(), dir, f.writer(columns), append(by, rdd.Append())...)
			}
			for _, line := range []string{
				`{"Day":1,"Price":1.5,"Count":1}`, `{"Day":2,"Price":2,"Count":null}`, `{"Day":3,"Count":3}`, `{"count":4,"Day":4,"Price":null}`,
			} {
				if err := load(line); err != nil {
					t.Errorf("%s: %v", line, err)
				}
			}
			wantError(t, load(`{"Day":5,"Price":1.5,"Count":1,"Other":1}`), "cannot add to it")
			if _, typed := f.reader.(parquetfile.Reader[order]); typed {
				wantError(t, load(`{"Day":5,"Count":0.5}`), `column "count" is int64, and that of the new records is double`)
				wantError(t, load(`{"Day":5,"Price":9007199254740993}`), `column "price" is double, and that of the new records is int64`)
			}
			got := must(rdd.ReadFiles(sc, dir, f.reader).Collect(t.Context()))
			slices.SortFunc(got, func(a, b order) int { return a.Day - b.Day })
			wantSame(t, got, []order{{1, new(1.5), new(1)}, {2, new(2.0), nil}, {3, nil, new(3)}, {4, nil, new(4)}})
		}
	}
}

func TestRowsAreNotFittedWithNullsForAPartitionColumn(t *testing.T) {
	sc, dir := start(t), t.TempDir()
	must(0, os.Mkdir(dir+"/K=a", 0o700))
	must(0, os.WriteFile(dir+"/K=a/old.csv", []byte("K,V\na,1\n"), 0o600))
	writer := csvfile.Writer{Columns: []format.Column{{Name: "K", Kind: format.String}, {Name: "V", Kind: format.Int}}}
	rows := []format.Row{{{Kind: format.String, Text: "b"}, {Kind: format.Int, Int: 2}}}
	wantError(t, save(t, sc, rows, dir, writer, rdd.PartitionedBy("K"), rdd.Append()), `its header is ["K" "V"]`)
}

func TestAMistakenPartitioningIsRefusedAndMakesNothing(t *testing.T) {
	type nested struct {
		K    string
		List []int
		*Place
	}
	type private struct {
		K, V   string
		hidden int
	}
	sc, parent := start(t), t.TempDir()
	try := func(w format.Writer, opts ...rdd.SaveOption) error {
		return save(t, sc, sales, parent+"/t", w, opts...)
	}
	csv, byDay := csvfile.Writer{}, rdd.PartitionedBy("day")
	for want, err := range map[string]error{
		"the columns are: Day, land, City, Price": try(csv, rdd.PartitionedBy("Country")),
		"named twice":                  try(csv, rdd.PartitionedBy("day", "Day")),
		"none would be left":           try(csv, rdd.PartitionedBy("day", "land", "city", "price")),
		"the format is rdd.Text":       try(rdd.Text{}, byDay),
		"only one of":                  try(csv, byDay, rdd.Append(), rdd.Overwrite()),
		"needs PartitionedBy":          try(csv, rdd.ReplacePartitions()),
		"must name the first":          try(csv, rdd.PartitionedBy("day", "land"), rdd.ReplacePartitions("land")),
		"cannot hold a []int":          save(t, sc, []nested{{}}, parent+"/t", parquetfile.Writer{}, rdd.PartitionedBy("List")),
		"embeds the pointer":           save(t, sc, []nested{{}}, parent+"/t", jsonfile.Writer{}, rdd.PartitionedBy("K")),
		"must be able to store them":   rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) private { return private{hidden: 1} }).Save(t.Context(), parent+"/t", csv, rdd.PartitionedBy("K")),
		"a row has 1 values for 2 col": save(t, sc, []format.Row{{{}}}, parent+"/t", csvfile.Writer{Columns: []format.Column{{Name: "a"}, {Name: "b"}}}, rdd.PartitionedBy("b")),
	} {
		wantError(t, err, want)
	}
	wantSame(t, len(must(os.ReadDir(parent))), 0)
}
