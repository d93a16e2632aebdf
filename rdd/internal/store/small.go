package store

import (
	"context"
	"io"
)

// ReadStart returns the first bytes of a file, up to a limit.
func ReadStart(ctx context.Context, s Store, p Path, limit int64) ([]byte, error) {
	found, err := s.Stat(ctx, p)
	if err != nil || found.Size == 0 {
		return nil, err
	}
	file, err := s.Open(ctx, found, Access{LikelyEnd: min(limit, found.Size)})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file.From(0), limit))
}

// WriteFile makes a new file.
func WriteFile(ctx context.Context, s Store, p Path, data []byte) error {
	file, err := s.Create(ctx, p)
	if err != nil {
		return err
	}
	if len(data) > 0 {
		if _, err := file.Write(data); err != nil {
			file.Abort()
			return err
		}
	}
	return file.Close()
}
