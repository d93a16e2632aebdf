package column

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/rle"
	meta "github.com/parquet-go/parquet-go/format"
)

// Writer gathers the entries of one column, and encodes them a page at a time.
type Writer struct {
	file  *FileWriter
	leaf  Leaf
	order Order
	path  []string

	// These hold the entries of the open page. Values that are bytes are kept in plain, already in plain
	// encoding.
	values                   Values
	plain                    []byte
	definitions, repetitions []uint8

	chunk      chunkWriter
	dictionary dictionary
	// dictionaryEnded says that the chunk's remaining pages use plain encoding.
	dictionaryEnded bool
}

// AddNumber adds a value, as Values.Numbers holds it. The repetition level says which list it continues.
func (w *Writer) AddNumber(value int64, repetition int) {
	if w.values.Numbers = append(w.values.Numbers, value); w.leaf.MaxDefinition > 0 {
		w.AddLevels(w.leaf.MaxDefinition, repetition)
	}
}

// AddBytes adds a copy of a value.
func (w *Writer) AddBytes(value string, repetition int) {
	if w.file.openBytes += len(value); w.leaf.Type == meta.ByteArray {
		w.plain = appendByteArray(w.plain, value)
	} else {
		w.plain = append(w.plain, value...)
	}
	if w.leaf.MaxDefinition > 0 {
		w.AddLevels(w.leaf.MaxDefinition, repetition)
	}
}

// AddLevels adds an entry that has no value: a null, or an empty list.
func (w *Writer) AddLevels(definition, repetition int) {
	if w.definitions = append(w.definitions, uint8(definition)); w.leaf.MaxRepetition > 0 {
		w.repetitions = append(w.repetitions, uint8(repetition))
		w.file.openBytes += entryBytes
	}
}

// endPage encodes the open page, which starts at a row of the row group.
func (w *Writer) endPage(firstRow int64) error {
	if w.leaf.HasBytes() {
		w.cutValues()
	}
	count := w.values.Len()
	entries := max(count, len(w.definitions))
	if len(w.plain) > math.MaxInt32/2 || entries > math.MaxInt32/entryBytes {
		return fmt.Errorf("a record is too large for a page of the column %q: the limit is 1 GiB", strings.Join(w.path, "."))
	}
	body, err := appendLevels(w.file.body[:0], w.repetitions, w.leaf.MaxRepetition, &w.file.encoded)
	if err == nil {
		body, err = appendLevels(body, w.definitions, w.leaf.MaxDefinition, &w.file.encoded)
	}
	encoding := meta.Plain
	switch {
	case err != nil:
	case w.indexValues():
		encoding = meta.RLEDictionary
		runs := rle.Encoding{BitWidth: w.dictionary.indexWidth()}
		w.file.encoded, err = runs.EncodeInt32(w.file.encoded, w.file.indexes)
		body = append(append(body, byte(runs.BitWidth)), w.file.encoded...)
	case w.leaf.HasBytes():
		body = append(body, w.plain...)
	default:
		body = w.leaf.appendPlain(body, &w.values)
	}
	if w.file.body = body; err == nil {
		err = w.addDataPage(body, encoding, firstRow, entries, entries-count)
	}
	w.values.reset()
	w.plain, w.definitions, w.repetitions = w.plain[:0], w.definitions[:0], w.repetitions[:0]
	return err
}

// cutValues points values.Bytes into plain.
func (w *Writer) cutValues() {
	if w.leaf.Type == meta.ByteArray {
		w.values.Bytes = cutByteArrays(w.values.Bytes, w.plain)
		return
	}
	for value := range slices.Chunk(w.plain, w.leaf.width()) {
		w.values.Bytes = append(w.values.Bytes, unsafe.String(&value[0], len(value)))
	}
}

func appendLevels(body []byte, levels []uint8, maxLevel int, scratch *[]byte) (_ []byte, err error) {
	if maxLevel == 0 {
		return body, nil
	}
	*scratch, err = (&rle.Encoding{BitWidth: levelWidth(maxLevel)}).EncodeLevels(*scratch, levels)
	return append(binary.LittleEndian.AppendUint32(body, uint32(len(*scratch))), *scratch...), err
}

// indexValues reports whether the open page uses the dictionary. If so, it leaves the indexes in file.indexes.
// A chunk gets a dictionary only if that makes its first page smaller.
func (w *Writer) indexValues() bool {
	if w.dictionaryEnded || w.leaf.Type == meta.Boolean {
		return false
	}
	count := w.values.Len()
	w.file.indexes, _ = extend(w.file.indexes[:0], count)
	w.dictionary.index(w.leaf, &w.values, w.file.indexes)
	plainSize := max(len(w.plain), count*w.leaf.width())
	if len(w.chunk.pages) == 0 && w.dictionary.size+count*w.dictionary.indexWidth()/8 > plainSize*7/8 {
		w.dictionary, w.dictionaryEnded = dictionary{}, true
		return false
	}
	w.dictionaryEnded = w.dictionary.size > maxDictionaryBytes
	return true
}
