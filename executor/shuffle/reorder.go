package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
)

// reorderBuffer keeps the frames that a reducer has fetched before their map's turn. The first
// frames stay in memory, and the rest go to one spill block, with a segment for each map.
//
// Like a Writer's frames, it takes up to an eighth of the task's share from the memory that is set
// aside for buffers. A reservation would make the task's operators spill at points that depend on
// where the maps ran, and a combining map task would then write other bytes on a retry.
type reorderBuffer struct {
	task *executor.Task
	maps int
	// byMap is nil until a frame is added.
	byMap []bufferedMap
	// size is the memory that all added frames would take.
	size   int64
	spill  blocks.ID
	writer *blocks.Writer
}

type bufferedMap struct {
	frames [][]byte
	// spilled says that more frames follow in the spill block.
	spilled bool
}

// add appends a frame to those of map i. It must not be called after take.
func (b *reorderBuffer) add(i int, frame []byte) {
	if b.byMap == nil {
		b.byMap = make([]bufferedMap, b.maps)
	}
	m := &b.byMap[i]
	if b.size += int64(len(frame)) + int64(unsafe.Sizeof(frame)); b.size <= b.task.Memory.Share()/8 {
		m.frames = append(m.frames, frame)
		return
	}
	if b.writer == nil {
		b.spill = b.task.NewSpill()
		b.writer = b.task.Blocks.Create(b.spill, b.maps)
	}
	m.spilled = true
	b.task.Check(b.writer.Append(i, frame))
}

// take yields the frames of map i, and forgets them.
func (b *reorderBuffer) take(i int, yield func([]byte) bool) bool {
	if b.byMap == nil {
		return true
	}
	if b.writer != nil {
		b.task.Check(b.writer.Commit())
		b.task.Metrics.SpillBytes += b.writer.Size()
		b.writer = nil
	}
	m := b.byMap[i]
	b.byMap[i] = bufferedMap{}
	for _, frame := range m.frames {
		if !yield(frame) {
			return false
		}
	}
	if m.spilled {
		for frame := range b.task.LocalFrames(b.spill, i) {
			if !yield(frame) {
				return false
			}
		}
	}
	return true
}

func (b *reorderBuffer) close() {
	if b.writer != nil {
		b.writer.Abort()
	}
	if b.spill != (blocks.ID{}) {
		b.task.Blocks.Remove(b.spill)
	}
}
