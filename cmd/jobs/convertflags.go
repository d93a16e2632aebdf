package jobs

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd/csvfile"
)

func (c *conversion) declare(flags *pflag.FlagSet) {
	flags.Func("from", "read IN as `FORMAT`: "+kindNames+" (default: by the files' names)", c.from.Kind.set)
	flags.Func("to", "write `FORMAT` (default: by the name of OUT)", c.to.set)
	flags.StringVar(&c.from.Encoding, "encoding", "", "decode IN from `NAME`, such as windows-1252")
	flags.BoolVar(&c.from.SkipBad, "skip-bad", false, "skip bad records, and print how many")
	flags.IntVar(&c.from.CSV.HeaderLine, "header-line", 0, "take line `N` for the header of CSV")
	flags.Func("separator", "take `CHARACTER` for the separator of CSV", func(text string) error {
		text = strings.Replace(text, `\t`, "\t", 1)
		if c.from.CSV.Separator, _ = utf8.DecodeRuneInString(text); len(text) != 1 {
			return errors.New(`give one character, or \t`)
		}
		return nil
	})
	flags.Func("quoting", "read the quotes of CSV by `RULE`: doubled (default), backslash or none", func(text string) error {
		rule, known := map[string]csvfile.Quoting{"doubled": csvfile.DoubledQuotes, "backslash": csvfile.BackslashQuotes, "none": csvfile.NoQuotes}[text]
		if c.from.CSV.Quoting = rule; !known {
			return errors.New("use doubled, backslash or none")
		}
		return nil
	})
	flags.StringVar(&c.compress, "compress", "", "compress with `CODEC`, such as gzip or zstd")
	flags.BoolVar(&c.overwrite, "overwrite", false, "replace OUT if it exists")
	flags.BoolVar(&c.escapeFormulas, "escape-formulas", false, "keep cells of CSV from running in a spreadsheet")
	flags.BoolVar(&c.nanoseconds, "nanoseconds", false, "write Parquet times as nanoseconds, which Spark cannot read")
}
