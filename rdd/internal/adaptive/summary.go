package adaptive

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

const (
	// A summary lists up to maxLarge segments that have over largeFactor times the mean.
	maxLarge    = 64
	largeFactor = 1.5
	// maxKeys bounds the segments that a map task looks into, and the keys that a decision names.
	maxKeys = 3
	// A segment's keys are sampled at about samplesInFrame places in each of about sampledFrames frames.
	sampledFrames  = 8
	samplesInFrame = 32
	maxKeyText     = 64
)

// summary describes a map output, in a size that does not depend on the number of reducers. Hashing spreads
// all but the heavy keys evenly, so the segments that are not listed are taken to be equal.
type summary struct {
	Bytes int64
	// Large has the largest segment first.
	Large []segment
	Keys  []heavyKey
}

type segment struct {
	Reducer int
	Bytes   int64
}

// heavyKey has the bytes of one key, estimated from a sample.
type heavyKey struct {
	segment
	Text string
}

// Summarize adds a summary to the result of a map task that has written the pairs of a dataset's shuffle.
func Summarize(t *executor.Task, d *lineage.Dataset) {
	id, bytes := blocks.ID{Group: shuffle.Blocks(d.ShuffleID()), Part: int64(t.ID)}, make([]int64, t.Plan().Reducers)
	s := summary{}
	if t.Blocks.AddLocalSizes(id, bytes) != nil { // the output's readers will report the damage
		s.Bytes = t.Metrics.ShuffleWriteBytes
		clear(bytes)
	}
	for _, size := range bytes {
		s.Bytes += size
	}
	for reducer, size := range bytes {
		// With few reducers, the mean of the others tells more than the mean of all.
		if float64(size)*float64(len(bytes)-1) > largeFactor*float64(s.Bytes-size) {
			s.Large = append(s.Large, segment{reducer, size})
		}
	}
	slices.SortStableFunc(s.Large, func(a, b segment) int { return cmp.Compare(b.Bytes, a.Bytes) })
	s.Large = s.Large[:min(len(s.Large), maxLarge)]
	for _, large := range s.Large[:min(len(s.Large), maxKeys)] {
		s.Keys = append(s.Keys, heavyKeysIn(t, d.Type, id, large)...)
	}
	var err error
	t.Output.Summary, err = codec.Marshal(s)
	t.Check(err)
}

// heavyKeysIn returns the keys that have more than an eighth of a segment.
func heavyKeysIn(t *executor.Task, pairType *records.Type, id blocks.ID, in segment) (keys []heavyKey) {
	frames, err := t.Blocks.Open(id, in.Reducer)
	if err != nil {
		return nil
	}
	defer frames.Close()
	sampled, all := map[string]int64{}, int64(0)
	for position, next := int64(0), int64(0); next < in.Bytes; {
		frame, err := frames.Next()
		if t.CheckKilled(); err != nil {
			break
		}
		if position += int64(len(frame)); position > next {
			all += sampleFrame(t, pairType, frame, sampled)
			next = max(position, next+in.Bytes/sampledFrames)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(sampled)) {
		if 8*sampled[text] > all {
			keys = append(keys, heavyKey{segment{in.Reducer, int64(float64(in.Bytes) * float64(sampled[text]) / float64(all))}, text})
		}
	}
	return keys
}

// sampleFrame credits each run of about equally many bytes to the key of the run's last record. It returns the
// bytes that it has credited.
func sampleFrame(t *executor.Task, pairType *records.Type, frame []byte, bytesByKey map[string]int64) (credited int64) {
	c, pair, keyType := pairType.CodecIn(t), pairType.New(), pairType.Reflect.Field(0).Type
	for r := codec.NewReader(frame); r.More(); {
		if c.Decode(r, pair); r.Err != nil {
			break
		}
		if run := int64(len(frame)-r.Len()) - credited; run*samplesInFrame >= int64(len(frame)) {
			bytesByKey[KeyText(keyType, pair)] += run // a pair starts with its key
			credited += run
		}
	}
	return credited
}

// KeyText returns a key as short text that is safe to print.
func KeyText(keyType reflect.Type, key records.Pointer) string {
	text := fmt.Sprint(reflect.NewAt(keyType, unsafe.Pointer(key)).Elem().Interface())
	if len(text) > maxKeyText {
		text = strings.ToValidUTF8(text[:maxKeyText], "") + "…"
	}
	if quoted := strconv.Quote(text); keyType.Kind() == reflect.String || len(quoted) != len(text)+2 {
		return quoted
	}
	return text
}
