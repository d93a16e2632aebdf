package rdd

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// SaveAsTextFile is Save in the format Text, with no options.
func (r RDD[T]) SaveAsTextFile(ctx context.Context, dir string) error {
	return r.saveAs(ctx, "SaveAsTextFile", dir, Text{}, nil)
}

// Save writes each partition as a file part-NNNNN, with the format's extension, in
// the folder dir. That must not exist, unless Overwrite, Append or ReplacePartitions is
// given. It may be a bucket's URL, and otherwise the driver and all executors must see
// it at the same path.
//
// The folder gets a file _SUCCESS when it is whole. A job that fails leaves nothing, and
// what a killed one leaves is undone by the next Save to the folder. While one job writes
// to a folder, another is refused.
func (r RDD[T]) Save(ctx context.Context, dir string, writer format.Writer, opts ...SaveOption) error {
	return r.saveAs(ctx, "Save", dir, writer, opts)
}

func (r RDD[T]) saveAs(ctx context.Context, op, dir string, writer format.Writer, opts []SaveOption) error {
	o := collectSaveOptions(opts)
	if len(o.partitionBy) > 0 {
		_, o.unsortable = codec.For[T]()
	}
	_, err := act(ctx, op, r, func(a *action) (none struct{}, err error) {
		return none, o.save(a, &r.node.dataset, dir, writer, new(T))
	})
	return err
}

// save takes a pointer to a record.
func (o saveOptions) save(a *action, d *dataset, dir string, writer format.Writer, variable any) (err error) {
	folder, what := output.Options{Mode: o.mode}, taskAction{Kind: saveRecords}
	what.Encoding = output.Encoding{PartitionBy: o.partitionBy, SkipEmpty: o.mode.Adds()}
	if folder.Path, err = store.Parse(dir); err == nil {
		err = what.Encoding.SetFormat(writer, o.compression)
	}
	if err == nil {
		folder.Extension, folder.Table, err = what.Encoding.Describe(variable, a.app.settings.MaxLine)
	}
	if err == nil {
		folder.Table.ReplaceDepth, err = o.check()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a.name, err)
	}
	return save(a, d, folder, what)
}

func save(a *action, d *dataset, options output.Options, what taskAction) error {
	options.Waiting = func() {
		a.app.log.Warn().Msgf("another job has written to %s and not finished: waiting up to half a minute to learn whether it is still running", options.Path)
	}
	folder, err := output.Prepare(a.ctx, options)
	if err != nil {
		return err
	}
	// The inputs are listed before the folder exists, in case it lies among them.
	if err := a.fix(d); err != nil {
		_ = folder.Discard(a.ctx) // at worst it leaves a lock, which the next job takes over
		return err
	}
	if err := folder.Start(a.ctx); err != nil {
		return err
	}
	what.Staging = folder.Staging
	parts, err := decodeEach[[]output.Part](a.run(d, nil, what))
	if err != nil {
		return errors.Join(err, folder.Discard(a.ctx))
	}
	return folder.Publish(a.ctx, parts)
}

func (n *node[T]) save(t *executor.Task, a taskAction) []byte {
	record := new(T)
	records := output.Records{Variable: record, Each: func(use func()) {
		for *record = range n.iterate(t, t.Partition) {
			use()
		}
	}}
	if len(a.Encoding.PartitionBy) > 0 {
		c, err := codec.For[T]()
		t.Check(err)
		records.Encode = func(w *codec.Writer) { c.Encode(w, record) }
		records.Decode = func(r *codec.Reader) { c.Decode(r, record) }
	}
	return encodeResult(t, a.Encoding.Save(t, a.Staging, records))
}
