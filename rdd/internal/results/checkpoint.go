package results

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/store"
)

// WriteCheckpoint saves a dataset's records in a new folder, in the format of package checkpoint.
func WriteCheckpoint(p lineage.Planner, d *lineage.Dataset, folder store.Path) error {
	return writeAndPublish(p, d, output.Options{Path: folder}, resultTask{Kind: checkpointTask})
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
	writeFrame := func() {
		attempt.CheckEncoding(w.Err)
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
	return encodeResult(t, attempt.Finish())
}
