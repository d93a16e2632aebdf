package shuffle

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
)

// spilledJoin is a join whose held input does not fit in memory. It keeps the order of the
// streamed input without writing or sorting the results:
//
//  1. The streamed records go to disk in their order. Their keys and the held input are divided by hash.
//  2. Each held part is loaded, and writes an answer for each of the part's streamed keys.
//  3. The streamed records are read again, and each takes the next answer of its key's part.
//
// A key's first answer has the key's values. A later answer repeats them only while the answers stay
// about as large as the input, and otherwise refers to the first answer, which costs a random read.
type spilledJoin struct {
	task     *executor.Task
	held     heldType
	streamed *entryType
	// These are the fields of the Joiner.
	both                   func(streamed, value *untyped, repeated bool) bool
	streamedOnly, heldOnly func(entry *untyped) bool
	once                   bool

	// inOrder has the streamed records, and unmatched has the held entries that no key has asked for.
	inOrder, answers, unmatched spill
	streamedRecords             int64
	// parts lists the parts by rank, and starts has the lowest rank of each, and then that of the next part.
	parts  []answeredPart
	starts []uint64

	// answerFrames and answerBytes count the finished frames of answers.
	answerFrames, answerBytes int64
	answerFrameSize           int64
	// credit is how many bytes repeated values may still take.
	credit float64
	header uint64
}

type answeredPart struct {
	firstFrame int
	// reader is nil until the part's first answer is read.
	reader *cursor
}

// An answer starts with a header. Other than these two, an even header is twice the number of values
// that follow, and an odd header refers to another answer.
const (
	noMatch  = 0
	noResult = 1
)

func referTo(position int64) uint64  { return uint64(position+1)<<1 | 1 }
func referredBy(header uint64) int64 { return int64(header>>1) - 1 }

// referenceSize is about the bytes of a header that refers to another answer.
const referenceSize = 4

var headerCodec = func() codec.Codec[untyped] {
	c, _ := codec.For[uint64]() // a number always has a codec
	return codec.Codec[untyped](c)
}()

// firstAnswer locates a key's first answer. The size is zero until there is one.
type firstAnswer struct {
	position, size int64
}

// startAnswers picks the smallest frames whose index fits in memory, since a reference reads a whole frame.
func (j *spilledJoin) startAnswers(heldBytes int64) {
	const indexBytesPerFrame = 32
	j.inOrder.finish()
	frames := max(j.task.Memory.Share()/4/indexBytesPerFrame, 1)
	j.answerFrameSize = min(max((j.inOrder.size+heldBytes)/frames, minFrame), blocks.FrameSize)
	j.answers.start()
	j.answers.writer.frameSize = int(j.answerFrameSize)
	j.answers.writer.onFrame = func(_ int, frame []byte) {
		j.answerFrames, j.answerBytes = j.answerFrames+1, j.answerBytes+int64(len(frame))
	}
	j.starts = []uint64{0}
}

// answerPart writes the answers of a part. Parts come in the order of their ranks.
func (j *spilledJoin) answerPart(g *groups, keys iter.Seq[*untyped]) {
	if j.parts == nil {
		j.startAnswers(g.inputBytes)
	}
	j.starts = append(j.starts, j.starts[len(j.parts)]+1<<(64-spillBits*g.depth))
	j.parts = append(j.parts, answeredPart{firstFrame: int(j.answerFrames)})

	// A part that has been divided again has used up more of what the join may spill.
	creditPerKey := float64(j.inOrder.size) / float64(max(j.streamedRecords, 1)) / float64(g.depth)
	firsts := make([]firstAnswer, g.table.entries.len)
	g.findEach(j.task, keys, func(key int32) {
		j.credit += creditPerKey
		switch {
		case key == absent:
			j.writeHeader(noMatch)
		case j.both == nil || j.once && firsts[key].size > 0:
			firsts[key].size = 1
			j.writeHeader(noResult)
		case firsts[key].size == 0:
			if firsts[key] = j.writeValues(g, key); g.depth == 1 {
				j.credit += float64(firsts[key].size)
			}
		case firsts[key].size <= referenceSize || firsts[key].size <= j.answerFrameSize && float64(firsts[key].size) <= j.credit:
			j.credit -= float64(j.writeValues(g, key).size)
		default:
			j.credit -= referenceSize
			j.writeHeader(referTo(firsts[key].position))
		}
	})
	j.answers.writer.endFrame(0)
	if j.heldOnly == nil {
		return
	}
	entry := j.held.entry.New()
	g.inOrder(func(key int, _ uint64) bool {
		return firsts[key].size > 0 || g.eachEntry(int32(key), entry, func() { j.unmatched.write(0, entry) })
	})
}

func (j *spilledJoin) writeHeader(header uint64) {
	j.header = header
	j.writeAnswer(headerCodec, erase(&j.header))
}

func (j *spilledJoin) writeAnswer(c codec.Codec[untyped], value *untyped) {
	j.answers.writer.codec = c
	j.answers.writer.Write(0, value)
}

func (j *spilledJoin) writeValues(g *groups, key int32) firstAnswer {
	offset := int64(len(j.answers.writer.frames[0]))
	position, before := j.answerFrames*j.answerFrameSize+offset, j.answerBytes+offset
	count := uint64(1)
	if !j.once {
		count = g.countValues(key)
	}
	j.writeHeader(count << 1)
	g.eachValue(key, func(value *untyped) bool {
		j.writeAnswer(j.held.value.codec, value)
		return !j.once
	})
	return firstAnswer{position, j.answerBytes + int64(len(j.answers.writer.frames[0])) - before}
}

// emitAll gives the Joiner all results, until it wants no more.
func (j *spilledJoin) emitAll() {
	answers := j.answers.open()
	defer answers.Close()
	referred, value, more := &cursor{task: j.task, segment: answers}, j.held.value.New(), true
	j.inOrder.read(0)(func(entry *untyped) bool {
		reader := j.readerFor(entry, answers)
		switch header := j.readHeader(reader); {
		case header == noMatch:
			more = j.streamedOnly == nil || j.streamedOnly(entry)
		case header == noResult:
		case header&1 == 0:
			more = j.emitValues(entry, reader, header>>1, value)
		default:
			position := referredBy(header)
			referred.seek(int(position/j.answerFrameSize), int(position%j.answerFrameSize))
			more = j.emitValues(entry, referred, j.readHeader(referred)>>1, value)
		}
		return more
	})
	if more && j.heldOnly != nil {
		j.unmatched.read(0)(j.heldOnly)
	}
}

// readerFor returns the cursor at the next answer of the part that has an entry's key.
func (j *spilledJoin) readerFor(entry *untyped, answers *blocks.Segment) *cursor {
	i, isStart := slices.BinarySearch(j.starts[:len(j.parts)], rankOf(j.streamed.hash(entry)))
	if !isStart {
		i--
	}
	p := &j.parts[i]
	if p.reader == nil {
		p.reader = &cursor{task: j.task, segment: answers, nextFrame: p.firstFrame}
	}
	return p.reader
}

func (j *spilledJoin) readHeader(reader *cursor) uint64 {
	reader.mustNext(headerCodec, erase(&j.header))
	return j.header
}

func (j *spilledJoin) emitValues(entry *untyped, reader *cursor, count uint64, value *untyped) bool {
	for range count {
		reader.mustNext(j.held.value.codec, value)
		if j.task.Poll(); !j.both(entry, value, count > 1) {
			return false
		}
	}
	return true
}
