package dagscheduler

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/executor/task"
)

// Fingerprints is told the fingerprint of each shuffle, so that another run of the application can tell whether
// it has got the same. Its method must return at once.
type Fingerprints interface {
	// ShuffleComplete is called whenever a shuffle has all its map outputs, before any task reads them.
	ShuffleComplete(shuffle task.ShuffleID, fingerprint [16]byte)
}

// reportFingerprint follows the registration of a missing map output.
func (d *DAGScheduler) reportFingerprint(shuffle *ShuffleDependency) {
	if d.config.Fingerprints == nil || !d.tracker.available(shuffle) {
		return
	}
	maps := d.tracker.outputs(shuffle).maps
	all := make([]byte, 0, 8*len(maps))
	for _, output := range maps {
		all = binary.LittleEndian.AppendUint64(all, output.fingerprint)
	}
	d.config.Fingerprints.ShuffleComplete(shuffle.ID, xxh3.Hash128(all).Bytes())
}
