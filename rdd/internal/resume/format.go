package resume

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Every file of a resume folder is
//
//	"VONKRSME" version u32, length of the record u64, XXH3 of the record u64
//	the record, in msgpack with named fields
//	the results of an action, if any, end to end
//
// Numbers are little-endian. The record is a manifest or an entry. Keys and the encoding of results belong to
// the format too: a change to either needs a new version.
const (
	magic      = "VONKRSME"
	version    = 1
	prefixSize = int64(len(magic) + 4 + 8 + 8)
)

// manifest describes one run of the program. It is the first file that the run writes.
type manifest struct {
	App string
	// Definitions has the names of the program's definitions.
	Definitions []string
	Binary      Digest
	// Environment covers the side files and the executors' variables, and CommandLine the program's arguments.
	Environment, CommandLine Digest
	// Layout covers the settings that decide how datasets are divided, of which Parallelism is one.
	Layout      Digest
	Parallelism int
	Attempt     store.Attempt
}

type entryKind string

const (
	resultsEntry    entryKind = "results"
	foreachEntry    entryKind = "foreach"
	checkpointEntry entryKind = "checkpoint"
	// begunEntry says that an action has started which reads the shuffles of an earlier action.
	begunEntry entryKind = "begun"
	// partsEntry has some finished parts of a Save.
	partsEntry entryKind = "parts"
	// publishingEntry comes just before a Save publishes. A savedEntry or an unpublishedEntry then gives the outcome.
	publishingEntry  entryKind = "publishing"
	savedEntry       entryKind = "saved"
	unpublishedEntry entryKind = "unpublished"
	// newsEntry has nothing but news.
	newsEntry entryKind = "news"
)

// entry is one thing that a run has done.
type entry struct {
	Kind entryKind
	// Key is that of the step, and Dataset that of the dataset which the step reads.
	Key, Dataset Digest
	// Name says which step this is: "Count at main.go:40".
	Name   string
	Origin origin
	// Basis is zero if the facts changed while the step ran.
	Basis Digest
	News  news
	// EarlierUpdates counts the run's earlier entries that have accumulator updates.
	EarlierUpdates int

	// Sizes has the length of each result, and Sum covers their bytes.
	Sizes []int64 `msgpack:",omitempty"`
	Sum   Digest

	Checkpoint *storedCheckpoint `msgpack:",omitempty"`
	Save       *storedSave       `msgpack:",omitempty"`

	// The rest is set when an entry is read.
	file  store.File
	stamp stamp
	run   *manifest
	// resultsAt is the offset of the results in the file.
	resultsAt int64
	// isClaimed says that this run has come to the entry's step.
	isClaimed bool
}

// news is what a run has learned since its previous entry.
type news struct {
	Edges   []edge   `msgpack:",omitempty"`
	Facts   []fact   `msgpack:",omitempty"`
	Updates []update `msgpack:",omitempty"`
	// Retired has the keys of the checkpoints that the program no longer needs.
	Retired     []Digest      `msgpack:",omitempty"`
	Listings    []listing     `msgpack:",omitempty"`
	Quarantined []quarantined `msgpack:",omitempty"`
}

// quarantined names more files in which a source has kept its bad records.
type quarantined struct {
	Source Digest
	// StartsAnew says that the names of earlier entries no longer count.
	StartsAnew bool
	Names      []string
}

// edge names the inputs of a dataset.
type edge struct {
	Dataset Digest
	Inputs  []Digest
}

type fact struct {
	Dataset Digest
	Aspect  Aspect
	Value   Digest
}

// update is a task.Update in terms that outlive a run.
type update struct {
	Dataset   Digest
	Partition int
	Complete  bool
	// Sums is keyed by the place of the accumulator among those of the dataset's call.
	Sums map[int][]byte
}

// listing is the files that a source has found.
type listing struct {
	Source Digest
	Files  []store.File
}

type storedCheckpoint struct {
	Checkpoint `msgpack:",inline"`
	// Files covers the parts' names, sizes and versions, and Records their content.
	Files, Records Digest
}

type storedSave struct {
	Folder store.Path
	Mode   output.Mode
	// Job names the staging folder, and Parts has the finished parts in it by partition.
	Job   string                `msgpack:",omitempty"`
	Parts map[int][]output.Part `msgpack:",omitempty"`
	Added []output.Added        `msgpack:",omitempty"`
	// Files, in a savedEntry, covers the files under the added names.
	Files Digest
}

var errDamaged = errors.New("it is damaged")

// newerError is the error for a file of a later version.
type newerError struct{ version uint32 }

func (e newerError) Error() string {
	return fmt.Sprintf("it has version %d of the format, and this Vonk knows only version %d", e.version, version)
}

func encodeRecord[R manifest | entry](record *R) ([]byte, error) {
	encoded, err := msgpack.Marshal(record)
	prefix := binary.LittleEndian.AppendUint32([]byte(magic), version)
	prefix = binary.LittleEndian.AppendUint64(prefix, uint64(len(encoded)))
	return append(binary.LittleEndian.AppendUint64(prefix, xxh3.Hash(encoded)), encoded...), err
}

// decodeRecord reads the record from a file of some size, and returns where the record ends.
func decodeRecord[R manifest | entry](file io.Reader, size int64, record *R) (end int64, _ error) {
	if size < prefixSize {
		return 0, errDamaged
	}
	prefix := make([]byte, prefixSize)
	if _, err := io.ReadFull(file, prefix); err != nil {
		return 0, err
	}
	numbers, hasMagic := bytes.CutPrefix(prefix, []byte(magic))
	found, length := binary.LittleEndian.Uint32(numbers), binary.LittleEndian.Uint64(numbers[4:])
	if !hasMagic || length > uint64(size-prefixSize) {
		return 0, errDamaged
	}
	encoded := make([]byte, length)
	switch _, err := io.ReadFull(file, encoded); {
	case err != nil:
		return 0, err
	case xxh3.Hash(encoded) != binary.LittleEndian.Uint64(numbers[12:]), found < version:
		return 0, errDamaged
	case found > version:
		return 0, newerError{found}
	case msgpack.Unmarshal(encoded, record) != nil:
		return 0, errDamaged
	}
	return prefixSize + int64(length), nil
}

func sumOfResults(results [][]byte) Digest {
	var h Hash
	for _, result := range results {
		h = h.Bytes(result)
	}
	return h.Sum()
}

// sumOfFiles covers the names, sizes and versions of files, and nothing that depends on who listed them.
func sumOfFiles(files []store.File) Digest {
	var h Hash
	for _, f := range files {
		if h = h.Text(f.Path.String(), f.ETag).Number(f.Size).Number(int64(f.Tail)).Number(int64(f.RootLength)); f.ETag == "" {
			h = h.Number(f.Modified)
		}
	}
	return h.Sum()
}
