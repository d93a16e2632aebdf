package column

import (
	"math/bits"
	"strings"

	"github.com/parquet-go/parquet-go/hashprobe"
)

// maxDictionaryBytes is the size past which the rest of a chunk is written plain.
const maxDictionaryBytes = 1 << 20

// dictionary numbers the distinct values of a chunk that is being written.
type dictionary struct {
	values Values
	// size is the size of the values in plain encoding.
	size    int
	numbers *hashprobe.Int64Table
	bytes   map[string]int32
	// lastPage has, for each of values.Bytes, the number of the last page that used it.
	lastPage []int32
	pages    int32
}

// indexWidth is the number of bits in an index.
func (d *dictionary) indexWidth() int { return bits.Len(uint(max(d.values.Len()-1, 1))) }

// index looks up each value of a page in the dictionary, and adds the new values. It also removes duplicates
// from page.Bytes, which speeds up finding the page's bounds.
func (d *dictionary) index(leaf Leaf, page *Values, indexes []int32) {
	if leaf.HasBytes() {
		page.Bytes = d.indexBytes(page.Bytes, indexes)
		return
	}
	if d.numbers == nil {
		d.numbers = hashprobe.NewInt64Table(min(len(page.Numbers), 256), 0.5)
	}
	// Probe grows the hash table as if all its keys were new. Small calls keep the table small enough for the
	// processor's cache.
	for start := 0; start < len(indexes); start += 256 {
		end := min(start+256, len(indexes))
		d.numbers.Probe(page.Numbers[start:end], indexes[start:end])
	}
	for i := 0; len(d.values.Numbers) < d.numbers.Len(); i++ {
		if int(indexes[i]) == len(d.values.Numbers) {
			d.values.Numbers = append(d.values.Numbers, page.Numbers[i])
		}
	}
	d.size = len(d.values.Numbers) * leaf.width()
}

func (d *dictionary) indexBytes(values []string, indexes []int32) (distinct []string) {
	if d.pages++; d.bytes == nil {
		d.bytes = map[string]int32{}
	}
	distinct = values[:0]
	for i, value := range values {
		index, known := d.bytes[value]
		if !known {
			value, index = strings.Clone(value), int32(len(d.values.Bytes))
			d.bytes[value], d.values.Bytes, d.lastPage = index, append(d.values.Bytes, value), append(d.lastPage, 0)
			d.size += lengthBytes + len(value)
		}
		if indexes[i] = index; d.lastPage[index] != d.pages {
			d.lastPage[index], distinct = d.pages, append(distinct, value)
		}
	}
	return distinct
}
