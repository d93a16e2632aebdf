// Package checkpoint is the format of a checkpoint's part files:
//
//	"VONKCKPT" version u32
//	for each frame: length u32, CRC-32C u32, encoded records
//	a frame of length zero
//
// Numbers are little-endian. The last frame shows that the file is whole.
package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Version is the version of the format.
const Version = 1

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("it is damaged")

	errOtherFormat = fmt.Errorf("it is not a checkpoint of version %d", Version)
)

const readingPrefix = "reading the checkpoint "

// Header returns what a file starts with.
func Header() []byte { return order.AppendUint32([]byte("VONKCKPT"), Version) }

// FrameHeader returns what goes before a frame. Its checksum covers the length,
// so zeroes do not pass for the end.
func FrameHeader(frame []byte) []byte {
	header := order.AppendUint32(nil, uint32(len(frame)))
	return order.AppendUint32(header, crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, frame))
}

// Frames yields the frames of a file, or ends with an error.
func Frames(ctx context.Context, path store.Path) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := open(ctx, path, func(frame []byte) bool { return yield(frame, nil) }); err != nil {
			yield(nil, fmt.Errorf("%s%s: %w", readingPrefix, path, err))
		}
	}
}

func open(ctx context.Context, path store.Path, yield func([]byte) bool) error {
	s, err := store.For(store.Using(ctx, store.ForCheckpoint), path)
	if err != nil {
		return err
	}
	found, err := s.Stat(ctx, path)
	if err != nil {
		return err
	}
	file, err := s.Open(ctx, found, store.Access{LikelyEnd: found.Size})
	if err != nil {
		return err
	}
	defer file.Close()
	return read(bufio.NewReader(file.From(0)), found.Size, yield)
}

func read(source io.Reader, left int64, yield func([]byte) bool) error {
	next := func(n int64) ([]byte, error) {
		if left -= n; left < 0 {
			return nil, errDamaged
		}
		data := make([]byte, n)
		_, err := io.ReadFull(source, data)
		return data, err
	}
	if header, err := next(int64(len(Header()))); err != nil {
		return err
	} else if !bytes.Equal(header, Header()) {
		return errOtherFormat
	}
	for {
		header, err := next(8)
		if err != nil {
			return err
		}
		frame, err := next(int64(order.Uint32(header)))
		switch {
		case err != nil:
			return err
		case !bytes.Equal(header, FrameHeader(frame)):
			return errDamaged
		case len(frame) == 0 || !yield(frame):
			return nil
		}
	}
}
