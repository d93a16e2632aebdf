package output

import (
	"cmp"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/tables"
)

// held is a record that waits for the file of its folder.
type held struct {
	Folder int
	Number int64
	Record string
}

// saveByFolder writes one file at a time, however many folders there are, since each holds
// buffers and perhaps a row group. The records of the first folder go straight to their file. The
// others are sorted by folder, on disk if need be, and keep their order within it.
func (s *saver) saveByFolder(records Records) {
	folders := folderIndex{layout: s.layout, numbers: map[string]int{}}
	others := func(hold func(held) bool) {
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
			hold(held{folder, number, unsafe.String(unsafe.SliceData(w.Buf), len(w.Buf))})
		})
		s.end()
	}
	heldCodec, err := codec.For[held]()
	s.task.Check(err)
	byFolder := shuffle.Order[held]{
		Compare: func(a, b *held) int { return a.Folder - b.Folder },
		Prefix:  func(h *held) uint64 { return uint64(h.Folder) },
	}
	current, r := 0, codec.NewReader(nil)
	for h := range shuffle.Sort(s.task, heldCodec, byFolder, shuffle.Input[held]{Records: others}) {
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

// find returns the folder of the record in hand.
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
