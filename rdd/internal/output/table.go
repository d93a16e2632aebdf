package output

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/hive"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Table describes the new parts of a job that adds to an existing table.
type Table struct {
	// PartitionColumns give the folders, outermost first.
	PartitionColumns []format.Column
	// ReplaceDepth is how many leading partition columns identify a folder that ReplacePartitions replaces.
	ReplaceDepth int
	// CheckFile, if set, refuses an existing part whose columns do not suit the new parts.
	CheckFile func(context.Context, store.File) error
}

// fileLogs are the folders in which Delta Lake, Hudi and Spark's streaming list a table's files.
var fileLogs = []string{"_delta_log", ".hoodie", "_spark_metadata"}

// checkTable refuses to add to a table of another shape. It checks the folders of every part, and the columns
// of the oldest and the newest part.
func (f *Folder) checkTable(ctx context.Context) error {
	table := f.options.Table
	files, err := f.contents(ctx, f.path, func(name string) bool { return !store.Hidden(name, "") })
	if err != nil {
		return err
	}
	for _, file := range files {
		if top, _ := firstTwoNames(file.Path.Within(f.path)); slices.Contains(fileLogs, top) {
			return fmt.Errorf("cannot add to it: %s lists its files, and readers that go by that list would miss the change", top)
		}
	}
	files = slices.DeleteFunc(files, func(file store.File) bool { return file.Size == 0 || store.Hidden(file.Path.Within(f.path), "") })
	for _, file := range files {
		if err := table.checkFolders(file.Under(f.path).Folders()); err != nil {
			return fmt.Errorf("cannot add to it: %s %w", file.Path.Within(f.path), err)
		}
	}
	if len(files) == 0 || table.CheckFile == nil {
		return nil
	}
	byAge := func(a, b store.File) int { return cmp.Compare(a.Modified, b.Modified) }
	for _, file := range slices.Compact([]store.File{slices.MinFunc(files, byAge), slices.MaxFunc(files, byAge)}) {
		target, err := f.store.Stat(ctx, file.Path) // it may be a symbolic link
		if err == nil {
			err = table.CheckFile(ctx, target)
		}
		if err != nil {
			return fmt.Errorf("cannot add to it: %w", err)
		}
	}
	return nil
}

func (t Table) checkFolders(folders []string) error {
	var found, wanted []string
	var values []format.Value
	for _, name := range folders {
		column, value, ok := hive.ParseFolder(name)
		if !ok {
			return fmt.Errorf("is in the folder %q, which is not of the form column=value", name)
		}
		found, values = append(found, column), append(values, value)
	}
	for _, c := range t.PartitionColumns {
		wanted = append(wanted, c.Name)
	}
	if !slices.Equal(found, wanted) {
		return fmt.Errorf("is %s, and the new records are %s", describePartitioning(found), describePartitioning(wanted))
	}
	for i, c := range t.PartitionColumns {
		if _, err := hive.Parse(values[i].Text, c.Kind); err != nil && values[i].Kind != format.Null {
			return fmt.Errorf("has the partition column %q in another type than the new records: %w", c.Name, err)
		}
	}
	return nil
}

func describePartitioning(columns []string) string {
	if len(columns) == 0 {
		return "not partitioned"
	}
	return "partitioned by " + strings.Join(columns, ", ")
}

// oldPartitions returns _SUCCESS, and what is in the folders that the added parts replace.
func (f *Folder) oldPartitions(ctx context.Context, added []string) ([]store.File, error) {
	table, written := f.options.Table, map[string]bool{}
	for _, name := range added {
		written[table.partitionOf(name)] = true
	}
	if written[""] { // "" would match, and so replace, every file outside the partitions
		return nil, fmt.Errorf("a part for %s lies in no folder of the partition columns", f.path)
	}
	files, err := f.contents(ctx, f.path, func(name string) bool {
		return strings.Count(name, "/")+1 < table.ReplaceDepth && !store.Hidden(name, "")
	})
	return slices.DeleteFunc(files, func(file store.File) bool {
		name := file.Path.Within(f.path)
		return name != store.Success && !written[table.partitionOf(name)]
	}), err
}

// partitionOf returns the partition folder that holds a path, down to ReplaceDepth, or "" if there is none. It
// normalizes the values, since other tools write month=01 for month=1, and a%20b for "a b".
func (t Table) partitionOf(name string) (partition string) {
	names := strings.Split(name, "/")
	if len(names) < t.ReplaceDepth {
		return ""
	}
	for i, c := range t.PartitionColumns[:t.ReplaceDepth] {
		column, value, ok := hive.ParseFolder(names[i])
		var err error
		if value.Kind != format.Null {
			// If all new values are null, the column has no kind to parse as. The old values are still not null.
			value, err = hive.Parse(value.Text, cmp.Or(c.Kind, format.String))
		}
		if !ok || err != nil || column != c.Name {
			return ""
		}
		if value.Kind == format.Decimal {
			if number, ok := new(big.Rat).SetString(value.Text); ok {
				value = format.Value{Kind: format.String, Text: number.RatString()}
			}
		}
		folder, err := hive.Folder(column, value)
		if err != nil { // then no new part has the value
			folder = names[i]
		}
		partition = path.Join(partition, folder)
	}
	return partition
}
