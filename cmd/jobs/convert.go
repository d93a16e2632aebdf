package jobs

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/jsonfile"
	"github.com/vonk/vonk/rdd/parquetfile"
)

var convert = Job{
	Name: "convert", Summary: "Convert between CSV, JSON Lines and Parquet", Inputs: []string{"IN"}, Saves: true,
	Flags: func(flags *pflag.FlagSet) Body {
		c := &conversion{}
		c.declare(flags)
		return func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
			return inTermsOfFlags(c.run(ctx, sc, inputs[0], out))
		}
	},
}

// conversion is what the flags ask for.
type conversion struct {
	from                                                  table
	to                                                    fileKind
	compress                                              string
	where, partitionBy                                    []string
	append, replacePartitions                             bool
	overwrite, escapeFormulas, nanoseconds, truncateTimes bool
}

// table describes the input files, and how to read their rows.
type table struct {
	Path, Encoding string
	Kind           fileKind
	CSV            csvfile.Header
	// Decimal, Dates and Nulls are passed on to csvfile.Reader.
	Decimal rune
	Dates   csvfile.DateOrder
	Nulls   []string
	// FileColumn and Quarantine are empty unless their flags are given.
	FileColumn, Quarantine string
	SkipBad, SkipDamaged   bool
	// Columns are found by a first job, and used by the job that reads the rows.
	Columns []format.Column
	Where   []condition
	// Skipped counts bad records, and Damaged counts damaged files.
	Skipped, Damaged rdd.Counter
}

func (c conversion) run(ctx context.Context, sc *rdd.Context, path string, out Output) (err error) {
	if err := c.checkSaving(out); err != nil {
		return err
	}
	in := c.from
	in.Path, in.Skipped, in.Damaged = path, rdd.NewCounter(sc, "bad records"), rdd.NewCounter(sc, "damaged files")
	files, conditions, err := in.list(ctx, sc, c.where)
	if err == nil && in.Kind == "" {
		in.Kind, err = kindOfFiles(files)
	}
	if err != nil {
		return err
	}
	if c.to = cmp.Or(c.to, kindOf(out.Dir)); c.to == "" && out.Dir != "" {
		return fmt.Errorf("the name of OUT does not say what to write: end it in .%s, or give --to", kindNames)
	}
	found, err := findColumns(sc, in).Collect(ctx)
	if err != nil {
		return err
	}
	if in.Columns = format.Union(found...); len(in.Columns) == 0 {
		if isEmpty := in.Skipped.Value()+in.Damaged.Value() == 0; isEmpty && (c.append || c.replacePartitions) {
			_, err = fmt.Fprintf(out.Summary, "%s has no rows, so nothing was added\n", path)
			return err
		}
		return fmt.Errorf("%s has no columns to convert", path)
	}
	if err := in.checkHeadersAgree(in.withoutPathColumns(found, files)); err != nil {
		return err
	}
	for _, text := range conditions {
		parsed, err := parseWhere(text, in)
		if err != nil {
			return fmt.Errorf("--where %q: %w", text, err)
		}
		in.Where = append(in.Where, parsed)
	}
	in.Skipped, in.Damaged = rdd.NewCounter(sc, "bad records skipped"), rdd.NewCounter(sc, "damaged files skipped")
	rows := readRows(sc, in)
	if out.Dir == "" {
		return deliver(ctx, rows, out, func() error { return c.show(ctx, rows, in.Columns, out) })
	}
	if err = rows.Save(ctx, out.Dir, c.writer(in.Columns), c.saveOptions()...); err == nil && in.skipsBad() {
		_, err = fmt.Fprintf(out.Summary, "skipped\t%d\n", in.Skipped.Value())
	}
	if err == nil && in.SkipDamaged {
		_, err = fmt.Fprintf(out.Summary, "damaged files\t%d\n", in.Damaged.Value())
	}
	return err
}

func (in table) skipsBad() bool { return in.SkipBad || in.Quarantine != "" }

func (in table) isCSV() bool { return in.Kind == csv || in.Kind == tsv }

// checkHeadersAgree refuses CSV files that have the same number of columns, but whose first
// lines have little in common. Such files probably have no header, like the parts that Spark
// writes.
func (in table) checkHeadersAgree(files [][]format.Column) error {
	if !in.isCSV() || in.CSV.HeaderLine > 0 {
		return nil
	}
	first := map[string]bool{}
	for _, c := range files[0] {
		first[strings.ToLower(c.Name)] = true
	}
	for _, other := range files[1:] {
		unshared := slices.DeleteFunc(slices.Clone(other), func(c format.Column) bool { return first[strings.ToLower(c.Name)] })
		if len(other) == len(files[0]) && 2*len(unshared) > len(other) {
			return fmt.Errorf("the files of %s start with different lines (%s, and %s), which may be data: "+
				"give --no-header if they have no header, or --header-line 1", in.Path, namesOf(files[0]), namesOf(other))
		}
	}
	return nil
}

func namesOf(columns []format.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return fmt.Sprintf("%.300q", strings.Join(names, ", "))
}

var findColumns = rdd.Define("jobs.findColumns", func(sc *rdd.Context, in table) rdd.RDD[[]format.Column] {
	return readAs(sc, in, map[fileKind]format.Reader[[]format.Column]{
		csv: in.CSV, tsv: in.CSV, jsonLines: jsonfile.Keys{}, parquet: parquetfile.Schema{},
	})
})

var readRows = rdd.Define("jobs.readRows", func(sc *rdd.Context, in table) rdd.RDD[format.Row] {
	cells := csvfile.Reader[format.Row]{
		Columns: in.Columns, Separator: in.CSV.Separator, Quoting: in.CSV.Quoting, HeaderLine: in.CSV.HeaderLine, NoHeader: in.CSV.NoHeader,
		Decimal: in.Decimal, Dates: in.Dates, Nulls: in.Nulls,
	}
	var quarantine []rdd.ReadOption
	if in.Quarantine != "" {
		quarantine = append(quarantine, rdd.Quarantine(in.Quarantine))
	}
	return readAs(sc, in, map[fileKind]format.Reader[format.Row]{
		csv: cells, tsv: cells,
		jsonLines: jsonfile.Reader[format.Row]{Columns: in.Columns},
		parquet:   parquetfile.Reader[format.Row]{Columns: in.Columns},
	}, quarantine...)
})

func readAs[T any](sc *rdd.Context, in table, readers map[fileKind]format.Reader[T], opts ...rdd.ReadOption) rdd.RDD[T] {
	opts = append(append(opts, in.pathOptions()...), rdd.Encoding(cmp.Or(in.Encoding, "utf-8")))
	if in.skipsBad() {
		opts = append(opts, rdd.SkipBadRecords(in.Skipped))
	}
	if in.SkipDamaged {
		opts = append(opts, rdd.SkipDamagedFiles(in.Damaged))
	}
	return rdd.ReadFiles(sc, in.Path, readers[in.Kind], opts...)
}

// pathOptions returns the read options that can select files by their paths.
func (in table) pathOptions() (opts []rdd.ReadOption) {
	for _, c := range in.Where {
		option, _ := c.option() // parseWhere has checked the error
		opts = append(opts, option)
	}
	if in.FileColumn != "" {
		opts = append(opts, rdd.FileNameColumn(in.FileColumn))
	}
	return opts
}

func (c conversion) writer(columns []format.Column) format.Writer {
	switch c.to {
	case csv:
		return csvfile.Writer{Columns: columns, EscapeFormulas: c.escapeFormulas}
	case tsv:
		return csvfile.Writer{Columns: columns, EscapeFormulas: c.escapeFormulas, Separator: '\t'}
	case parquet:
		return parquetfile.Writer{Columns: columns, Nanoseconds: c.nanoseconds, TruncateTimes: c.truncateTimes}
	}
	return jsonfile.Writer{Columns: columns}
}

// show prints the first rows.
func (c conversion) show(ctx context.Context, rows rdd.RDD[format.Row], columns []format.Column, out Output) error {
	if c.to == parquet {
		c.to = jsonLines
	}
	first, err := rows.Take(ctx, summaryLines)
	if err != nil {
		return err
	}
	encoder, err := c.writer(columns).NewEncoder(out.Summary, reflect.TypeFor[format.Row]())
	for i := 0; err == nil && i < len(first); i++ {
		err = encoder.Encode(&first[i])
	}
	if err != nil {
		return err
	}
	return encoder.Close()
}
