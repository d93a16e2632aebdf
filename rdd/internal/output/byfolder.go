package output

import (
	"cmp"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/tables"
)

// pendingRecord is an encoded record that waits in the sort until its folder's file is written.
type pendingRecord struct {
	Folder int
	Number int64
	Record string
}

// saveByFolder keeps only one file open, however many folders there are, since an open file holds buffers and
// perhaps a row group. The records of the first folder go straight to their file. The other records are sorted
// by folder, spilling if need be, and keep their order within a folder.
func (s *saver) saveByFolder(records Records) {
	folders := folderIndex{layout: s.layout, numbers: map[string]int{}}
	others := func(hold func(pendingRecord) bool) {
		var w codec.Writer
		records.Each(func() {
			s.task.Metrics.OutputRecords++
			number := s.task.Metrics.OutputRecords
			folder, err := folders.find()
			if s.checkRecord(number, err); folder == 0 {
				if s.encoder == nil {
					s.begin(folders.names[0])
				}
				s.encode(number)
				return
			}
			w.Buf = w.Buf[:0]
			records.Encode(&w)
			s.checkRecord(number, w.Err)
			// The sort copies the bytes, and never asks for a stop.
			hold(pendingRecord{folder, number, unsafe.String(unsafe.SliceData(w.Buf), len(w.Buf))})
		})
		s.end()
	}
	pendingCodec, err := codec.For[pendingRecord]()
	s.task.Check(err)
	byFolder := shuffle.Order[pendingRecord]{
		Compare: func(a, b *pendingRecord) int { return a.Folder - b.Folder },
		Prefix:  func(h *pendingRecord) uint64 { return uint64(h.Folder) },
	}
	current, r := 0, codec.NewReader(nil)
	for h := range shuffle.Sort(s.task, pendingCodec, byFolder, shuffle.Input[pendingRecord]{Records: others}) {
		if h.Folder != current {
			s.end()
			s.begin(folders.names[h.Folder])
			current = h.Folder
		}
		r.Reset(unsafe.Slice(unsafe.StringData(h.Record), len(h.Record)))
		records.Decode(r)
		s.checkRecord(h.Number, cmp.Or(r.Err, s.layout.Project()))
		s.encode(h.Number)
	}
	s.end()
}

// folderIndex numbers the folders of a task in order of first appearance.
type folderIndex struct {
	layout  *tables.Layout
	numbers map[string]int
	names   []string
	key     []byte
}

// find returns the number of the current record's folder.
func (x *folderIndex) find() (folder int, err error) {
	if err = x.layout.Project(); err != nil {
		return 0, err
	}
	if x.key, err = x.layout.AppendKey(x.key[:0]); err != nil {
		return 0, err
	}
	folder, known := x.numbers[string(x.key)]
	if !known {
		name, err := x.layout.Folder()
		if err != nil {
			return 0, err
		}
		folder = len(x.names)
		x.numbers[string(x.key)], x.names = folder, append(x.names, name)
	}
	return folder, nil
}
