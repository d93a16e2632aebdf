package blocks

import "io"

// Frames gives one frame after another, and then io.EOF.
type Frames interface {
	Next() ([]byte, error)
	Close()
}

func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // the failure of a user's marshaler may wrap io.EOF
}

// Provide lets peers fetch blocks that are kept in some other form, and encoded
// only when asked for. For any other block, open returns nil.
func (s *Store) Provide(open func(ID) Frames) { s.provider.Store(&open) }

// frames leaves out the first skip.
func (s *Store) frames(id ID, segment, skip int) (Frames, error) {
	if open := s.provider.Load(); open != nil && id.Kind == Cache {
		if frames := (*open)(id); frames != nil {
			for range skip {
				_, _ = frames.Next() // an error comes again with the next
			}
			return frames, nil
		}
	}
	stored, err := s.Open(id, segment)
	if err != nil {
		return nil, err
	}
	stored.skip(skip)
	return stored, nil
}
