package blocks

import "io"

// Frames is a sequence of frames. Next returns io.EOF after the last.
type Frames interface {
	Next() ([]byte, error)
	Close()
}

func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // the failure of a user's marshaler may wrap io.EOF
}

// Provide lets peers fetch cached blocks that are kept in another form, and are encoded only
// on request. The function open must return nil for a block that it does not have.
func (s *Store) Provide(open func(ID) Frames) { s.provider.Store(&open) }

// frames opens a segment of a provided or a stored block, with some further segments, and skips the first skip frames.
func (s *Store) frames(id ID, segment, further, skip int) (Frames, error) {
	if open := s.provider.Load(); open != nil && id.Kind == Cache {
		if frames := (*open)(id); frames != nil {
			for range skip {
				_, _ = frames.Next() // the caller's Next returns the same error
			}
			return frames, nil
		}
	}
	stored, err := s.Open(id, segment)
	if err != nil {
		return nil, err
	}
	if further > 0 {
		if err := stored.locate(segment, further+1); err != nil {
			stored.Close()
			return nil, stored.unreadable(err)
		}
	}
	stored.skip(skip)
	return stored, nil
}
