package jobs

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
)

func (c *conversion) declare(flags *pflag.FlagSet) {
	flags.Func("from", "read IN as `FORMAT`: "+kindNames+" (default: by the files' names)", c.from.Kind.set)
	flags.Func("to", "write `FORMAT` (default: by the name of OUT)", c.to.set)
	flags.StringVar(&c.from.Encoding, "encoding", "", "decode IN from `NAME`, such as windows-1252")
	flags.BoolVar(&c.from.SkipBad, "skip-bad", false, "skip bad records, and print how many")
	flags.StringVar(&c.from.Quarantine, "quarantine", "", "skip bad records, and keep them as JSON Lines in the folder `DIR`")
	flags.BoolVar(&c.from.SkipDamaged, "skip-damaged", false, "skip files that are damaged or cut off, and print how many")
	flags.StringVar(&c.from.FileColumn, "file-column", "", "add a column `NAME` with the path of each row's file")
	flags.IntVar(&c.from.CSV.HeaderLine, "header-line", 0, "take line `N` for the header of CSV")
	flags.BoolVar(&c.from.CSV.NoHeader, "no-header", false, "read CSV that has no header, and name its columns _c0, _c1 and so on")
	flags.Func("separator", "take `CHARACTER` for the separator of CSV", func(text string) error {
		text = strings.Replace(text, `\t`, "\t", 1)
		if c.from.CSV.Separator, _ = utf8.DecodeRuneInString(text); len(text) != 1 {
			return errors.New(`give one character, or \t`)
		}
		return nil
	})
	flags.Func("quoting", "read the quotes of CSV by `RULE`: doubled (default), backslash or none", oneOf(&c.from.CSV.Quoting, "doubled, backslash or none",
		map[string]csvfile.Quoting{"doubled": csvfile.DoubledQuotes, "backslash": csvfile.BackslashQuotes, "none": csvfile.NoQuotes}))
	flags.Func("where", "keep the rows that meet `CONDITION`, such as 'price>=10' or 'day in 2024-01-30,2024-01-31'; may be repeated", func(text string) error {
		c.where = append(c.where, text)
		return checkWhere(text)
	})
	flags.StringArrayVar(&c.from.Nulls, "null", nil, "take `WORD`, such as NA, for an empty cell of CSV; may be repeated")
	flags.Func("decimal", "for --where, take `MARK` for the decimal mark of CSV: point or comma", oneOf(&c.from.Decimal, "point or comma",
		map[string]rune{"point": '.', ".": '.', "comma": ',', ",": ','}))
	flags.Func("dates", "for --where, read 01/02/2024 in CSV in `ORDER`: day-first or month-first", oneOf(&c.from.Dates, "day-first or month-first",
		map[string]csvfile.DateOrder{"day-first": csvfile.DayFirst, "month-first": csvfile.MonthFirst}))
	flags.StringVar(&c.compress, "compress", "", "compress with `CODEC`, such as gzip or zstd")
	flags.BoolVar(&c.overwrite, "overwrite", false, "replace OUT if it exists")
	flags.StringSliceVar(&c.partitionBy, "partition-by", nil, "write a folder for each value of the columns `A,B`")
	flags.BoolVar(&c.append, "append", false, "add files to OUT if it exists")
	flags.BoolVar(&c.replacePartitions, "replace-partitions", false, "replace only those folders of OUT that get rows")
	flags.BoolVar(&c.escapeFormulas, "escape-formulas", false, "keep cells of CSV from running in a spreadsheet")
	flags.BoolVar(&c.nanoseconds, "nanoseconds", false, "write Parquet times as nanoseconds, which Spark cannot read")
	flags.BoolVar(&c.truncateTimes, "truncate-times", false, "cut Parquet times to microseconds")
}

// checkSaving refuses flags that do not go together, before any input is read.
func (c conversion) checkSaving(out Output) error {
	switch {
	case c.overwrite && c.append || c.replacePartitions && (c.overwrite || c.append):
		return errors.New("give only one of --overwrite, --append and --replace-partitions")
	case c.replacePartitions && len(c.partitionBy) == 0:
		return errors.New("--replace-partitions needs --partition-by")
	case out.Dir == "" && (c.append || len(c.partitionBy) > 0):
		return errors.New("--append and --partition-by need OUT")
	}
	return nil
}

func (c conversion) saveOptions() []rdd.SaveOption {
	opts := []rdd.SaveOption{rdd.Compress(c.compress)}
	if len(c.partitionBy) > 0 {
		opts = append(opts, rdd.PartitionedBy(c.partitionBy...))
	}
	switch {
	case c.overwrite:
		return append(opts, rdd.Overwrite())
	case c.append:
		return append(opts, rdd.Append())
	case c.replacePartitions:
		return append(opts, rdd.ReplacePartitions())
	}
	return opts
}

// oneOf sets a flag's variable to the value that its text names.
func oneOf[V any](variable *V, names string, values map[string]V) func(text string) error {
	return func(text string) error {
		value, known := values[text]
		if *variable = value; !known {
			return errors.New("use " + names)
		}
		return nil
	}
}
