package results

import (
	"errors"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/owned"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resume"
	"github.com/vonk/vonk/rdd/internal/store"
)

// WriteCheckpoint saves the records of a checkpoint's parent in a new folder, in the format of package
// checkpoint. The folder lasts for as long as the checkpoint is needed.
func WriteCheckpoint(p lineage.Planner, d *lineage.Dataset, place store.Path) (folder store.Path, err error) {
	if place, err = place.Absolute(); err != nil {
		return folder, err
	}
	ctx, folders, journal := p.Context(), &d.Graph.Driver.Checkpoints, d.Graph.Journal()
	folders.SweepOnce(place, func() {
		ctx := store.Using(ctx, store.Unfaulted)
		owned.Clear(ctx, place, checkpoint.FolderPrefix, d.Graph.Log, func(folder store.Path) bool { return journal.IsLeftOver(ctx, folder) })
	})
	if d.Node().HasKey() {
		return writeResumableCheckpoint(p, d, place)
	}
	folder = checkpoint.NewFolder(place, d.ID, "")
	_, err = writeCheckpoint(p, d.Parents[0], output.Options{Path: folder, KeepLock: func(lock store.Lock) {
		held := owned.Hold(folder, lock)
		folders.Add(held)
		lineage.WhenUnreachable(d.Graph, d, func() { _ = folders.Remove(held) })
	}}, nil)
	return folder, err
}

func writeResumableCheckpoint(p lineage.Planner, d *lineage.Dataset, place store.Path) (store.Path, error) {
	ctx, journal, parent := p.Context(), d.Graph.Journal(), d.Parents[0]
	step := journal.BeginCheckpoint(d.Node())
	defer step.End()
	layout := parent.Layout()
	c := resume.Checkpoint{
		Folder: step.NewCheckpointFolder(place), Partitions: layout.Partitions, Partitioner: layout.Partitioner,
		LikelyBytes: layout.Estimate.Likely, MostBytes: layout.Estimate.Most,
	}
	if err := step.Start(ctx); err != nil {
		return c.Folder, err
	}
	sums, err := writeCheckpoint(p, parent, output.Options{Path: c.Folder, Rerun: journal.Rerun(c.Folder)}, func() error { return step.MarkCheckpointFolder(ctx, c.Folder) })
	if err == nil {
		err = step.StoreCheckpoint(ctx, &c, resume.SumOfCheckpoint(sums))
	}
	if err != nil {
		step.AbandonCheckpoint(ctx, c.Folder)
		return c.Folder, err
	}
	d.RetireWith(c)
	return c.Folder, nil
}

// checkpointPart is the result of a checkpoint's task.
type checkpointPart struct {
	Files []output.Part
	Sum   checkpoint.Sum
}

// writeCheckpoint takes a planned dataset. It calls started, if that is set, once the folder exists.
func writeCheckpoint(p lineage.Planner, d *lineage.Dataset, options output.Options, started func() error) (sums []checkpoint.Sum, _ error) {
	ctx := store.Using(p.Context(), store.ForCheckpoint)
	folder, err := prepare(ctx, d, options)
	if err == nil {
		err = folder.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	var written []checkpointPart
	if started != nil {
		err = started()
	}
	if err == nil {
		written, err = decodeEach[checkpointPart](runJob(p, d, nil, resultTask{Kind: checkpointTask, Staging: folder.Staging}))
	}
	if err != nil {
		return nil, errors.Join(folder.Explain(ctx, err), folder.Discard(ctx))
	}
	parts := make([][]output.Part, len(written))
	for i, part := range written {
		parts[i], sums = part.Files, append(sums, part.Sum)
	}
	return sums, folder.Publish(ctx, parts)
}

func checkpointPartition(t *executor.Task, d *lineage.Dataset, staging store.Path) []byte {
	c := d.Type.CodecIn(t)
	attempt := output.NewAttempt(t, staging)
	attempt.Use = store.ForCheckpoint
	defer attempt.Close()
	file := attempt.Create("")
	write := func(data []byte) {
		_, err := file.Write(data)
		attempt.CheckEncoding(err)
	}
	var w codec.Writer
	var sum checkpoint.Sum
	writeFrame := func() {
		if attempt.CheckEncoding(w.Err); len(w.Buf) > 0 {
			sum.Add(w.Buf)
		}
		write(checkpoint.FrameHeader(w.Buf))
		write(w.Buf)
		w.Buf = w.Buf[:0]
	}
	write(checkpoint.Header())
	d.Read(t, t.Partition, records.ByAddress(func(record records.Pointer) bool {
		t.Metrics.OutputRecords++
		if c.Encode(&w, record); len(w.Buf) >= blocks.FrameSize {
			writeFrame()
		}
		return true
	}))
	if len(w.Buf) > 0 {
		writeFrame()
	}
	writeFrame() // an empty frame ends the file
	attempt.EndFile()
	return encodeResult(t, checkpointPart{attempt.Finish(), sum})
}
