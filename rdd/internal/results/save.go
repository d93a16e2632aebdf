package results

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/store"
)

// SaveOptions is what the options of a Save come to.
type SaveOptions struct {
	Compression string
	PartitionBy []string
	// ReplaceBelow has the columns that ReplacePartitions was given.
	ReplaceBelow []string

	mode            output.Mode
	hasSeveralModes bool
}

// SetMode says what happens to a folder that exists.
func (o *SaveOptions) SetMode(mode output.Mode) {
	o.hasSeveralModes = o.hasSeveralModes || o.mode != output.New && o.mode != mode
	o.mode = mode
}

// check returns how many partition columns name a folder that ReplacePartitions replaces.
func (o SaveOptions) check(recordType *records.Type) (replaceDepth int, _ error) {
	isSame := func(a, b string) bool { return fields.Key(a) == fields.Key(b) }
	_, codecErr := recordType.Codec()
	switch depth := len(o.ReplaceBelow); {
	case o.hasSeveralModes:
		return 0, errors.New("give only one of Overwrite, Append and ReplacePartitions")
	case len(o.PartitionBy) > 0 && codecErr != nil:
		return 0, fmt.Errorf("PartitionedBy sorts the records by folder, so it must be able to store them: %w", codecErr)
	case o.mode == output.ReplacePartitions && len(o.PartitionBy) == 0:
		return 0, errors.New("ReplacePartitions needs PartitionedBy, to name the table's partition columns")
	case depth == 0:
		return len(o.PartitionBy), nil
	case depth > len(o.PartitionBy) || !slices.EqualFunc(o.ReplaceBelow, o.PartitionBy[:depth], isSame):
		return 0, fmt.Errorf("ReplacePartitions names %s, and must name the first of the partition columns %s", strings.Join(o.ReplaceBelow, ", "), strings.Join(o.PartitionBy, ", "))
	default:
		return depth, nil
	}
}

// Save is RDD.Save.
func Save(ctx context.Context, op string, on replay.Handle, dir string, writer format.Writer, o SaveOptions) error {
	return planner.Run(ctx, op, on, func(a *planner.Action, d *lineage.Dataset) (err error) {
		folder, what := output.Options{Mode: o.mode}, resultTask{Kind: saveTask}
		what.Encoding = output.Encoding{PartitionBy: o.PartitionBy, SkipEmpty: o.mode.Adds()}
		if folder.Path, err = store.Parse(dir); err == nil {
			err = what.Encoding.SetFormat(writer, o.Compression)
		}
		if err == nil {
			folder.Extension, folder.Table, err = what.Encoding.Describe(reflect.New(d.Type.Reflect).Interface(), d.Graph.Settings.MaxLine)
		}
		if err == nil {
			folder.Table.ReplaceDepth, err = o.check(d.Type)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.Name(), err)
		}
		if watch := d.Graph.Driver.WatchSave; watch != nil {
			ended := watch(folder.Path)
			defer func() { ended(err) }()
		}
		if journal := d.Graph.Journal(); journal != nil {
			return (&resumableSave{Action: a, dataset: d, options: folder, what: what}).run(journal)
		}
		prepared, err := prepare(a.Context(), d, folder)
		if err != nil {
			return err
		}
		return writeAndPublish(a, d, prepared, what)
	})
}

func prepare(ctx context.Context, d *lineage.Dataset, options output.Options) (*output.Folder, error) {
	options.Waiting = func() {
		d.Graph.Log.Warn().Msgf("another job has written to %s and not finished: waiting up to half a minute to learn whether it is still running", options.Path)
	}
	return output.Prepare(ctx, options)
}

func writeAndPublish(p lineage.Planner, d *lineage.Dataset, folder *output.Folder, what resultTask) error {
	ctx := p.Context()
	// The inputs are listed before the folder exists, in case the folder lies among them.
	if err := p.Plan(d); err != nil {
		_ = folder.Discard(ctx) // at worst this leaves a lock, which the next job takes over
		return err
	}
	if err := folder.Start(ctx); err != nil {
		return err
	}
	what.Staging = folder.Staging
	parts, err := decodeEach[[]output.Part](runJob(p, d, nil, what))
	if err != nil {
		return errors.Join(folder.Explain(ctx, err), folder.Discard(ctx))
	}
	return folder.Publish(ctx, parts)
}

func savePartition(t *executor.Task, d *lineage.Dataset, what resultTask) []byte {
	variable := reflect.New(d.Type.Reflect)
	current, assign := records.Pointer(variable.UnsafePointer()), d.Type.Assign
	input := output.Records{Variable: variable.Interface(), Each: func(use func()) {
		d.Read(t, t.Partition, records.ByAddress(func(record records.Pointer) bool {
			assign(current, record)
			use()
			return true
		}))
	}}
	if len(what.Encoding.PartitionBy) > 0 {
		c := d.Type.CodecIn(t)
		input.Encode = func(w *codec.Writer) { c.Encode(w, current) }
		input.Decode = func(r *codec.Reader) { c.Decode(r, current) }
	}
	return encodeResult(t, what.Encoding.Save(t, what.Staging, input))
}
