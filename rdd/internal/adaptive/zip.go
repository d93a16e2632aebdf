package adaptive

import (
	"cmp"
	"fmt"

	"github.com/vonk/vonk/rdd/internal/lineage"
)

// KeysMovedBy returns the lineage.Layout.KeysMovedBy of a dataset, which passes on through steps that keep the partitions.
func KeysMovedBy(d *lineage.Dataset, layout lineage.Layout) string {
	if layout.KeysMovedBy != "" || layout.Shuffled || len(d.Parents) == 0 || d.Op == "PartitionBy" {
		return layout.KeysMovedBy
	}
	if parent := d.Parents[0].Layout(); parent.Partitions == layout.Partitions {
		return parent.KeysMovedBy
	}
	return ""
}

// CheckZip refuses to pair the partitions of an adapted join with those of another dataset. The program may
// count on equal keys being in partitions with the same number, and would then miss matches.
func CheckZip(d *lineage.Dataset) error {
	a, b := d.Parents[0].Layout(), d.Parents[1].Layout()
	if a.KeysMovedBy == b.KeysMovedBy || max(a.Partitions, b.Partitions) == 1 {
		return nil
	}
	return fmt.Errorf("%s: with adaptive.enabled, %s has not divided its keys by hash, so the inputs' partitions do not match: put PartitionBy after that join",
		d.Name(), cmp.Or(a.KeysMovedBy, b.KeysMovedBy))
}
