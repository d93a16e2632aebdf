package lineage

import (
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resume"
)

func (d *Dataset) listsBlock() blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Source, Owner: int64(d.ID)}}
}

// PutLists stores lists of values that only the driver can know, for the dataset's tasks to
// fetch: one list for each partition. In an executor's copy it does nothing.
func (d *Dataset) PutLists(valueType reflect.Type, lists int, list func(i int) *records.Slice) error {
	c, err := codec.ForType(valueType, nil)
	if err != nil || !d.Graph.OnDriver() {
		return err
	}
	d.ReleaseWhenUnreachable()
	block := d.Graph.Driver.Schedulers.Blocks.Create(d.listsBlock(), lists)
	defer block.Abort()
	var hash resume.Hash
	isHashed := d.Graph.Journal() != nil && d.ListInput == nil
	for i := range lists {
		values := list(i)
		frames := records.Frames(c, values.Len(), values.At)
		if isHashed {
			frames, hash = hashedFrames{frames, &hash}, hash.Number(int64(values.Len()))
		}
		if err := block.AppendAll(i, frames); err != nil {
			return err
		}
	}
	if isHashed {
		d.noteDriverData(hash.Sum())
	}
	return block.Commit()
}

// ListBytes returns the size of what PutLists has stored, on the driver.
func (d *Dataset) ListBytes() int64 { return d.Graph.Driver.Schedulers.Blocks.Size(d.listsBlock()) }

// ReadList streams a list of PutLists in a task, and adds its length to count.
func (d *Dataset) ReadList(t *executor.Task, valueType *records.Type, list int, count *int64, out records.Consumer) {
	valueType.Decode(t, t.DriverFrames(d.listsBlock(), list), count, out)
}

// PutTypedLists is PutLists for typed code.
func PutTypedLists[V any](d *Dataset, lists int, list func(i int) []V) error {
	return d.PutLists(reflect.TypeFor[V](), lists, func(i int) *records.Slice { return records.View(list(i)) })
}

// FetchList returns a whole list of PutLists, in a task.
func FetchList[V any](t *executor.Task, d *Dataset, list int) (values []V) {
	d.ReadList(t, records.TypeOf[V](), list, new(int64), records.ByValue(func(value V) bool {
		values = append(values, value)
		return true
	}))
	return values
}
