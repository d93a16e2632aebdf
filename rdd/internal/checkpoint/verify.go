package checkpoint

import (
	"context"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Sum is a hash of the frames of one part.
type Sum uint64

// Add takes the next frame.
func (s *Sum) Add(frame []byte) { *s = Sum(xxh3.HashSeed(frame, uint64(*s))) }

// Verify reads all the parts of a checkpoint, and returns their sums.
func Verify(ctx context.Context, folder store.Path, partitions int) ([]Sum, error) {
	sums := make([]Sum, partitions)
	return sums, store.Each(ctx, partitions, func(_ context.Context, i int) error {
		for frame, err := range Frames(ctx, folder.Join(output.PartName(i, partitions))) {
			if err != nil {
				return err
			}
			sums[i].Add(frame)
		}
		return nil
	})
}

// IsDamageIn reports whether a job has failed on a damaged part in a folder. A task's error reaches the driver as text.
func IsDamageIn(failure error, folder store.Path) bool {
	_, rest, found := strings.Cut(failure.Error(), readingPrefix+folder.Join("").String())
	return found && (strings.Contains(rest, errDamaged.Error()) || strings.Contains(rest, errOtherFormat.Error()))
}
