package checkpoint

import (
	"bytes"
	"slices"
	"testing"
)

func fileOf(frames [][]byte) []byte {
	file := Header()
	for _, frame := range append(slices.Clone(frames), nil) {
		file = slices.Concat(file, FrameHeader(frame), frame)
	}
	return file
}

func FuzzRead(f *testing.F) {
	whole := fileOf([][]byte{[]byte("one"), []byte("two")})
	for size := range len(whole) + 1 {
		f.Add(whole[:size])
	}
	f.Add(append(Header(), make([]byte, 8)...))
	f.Add(append(Header(), bytes.Repeat([]byte{0xff}, 8)...))
	f.Fuzz(func(t *testing.T, file []byte) {
		var frames [][]byte
		err := read(bytes.NewReader(file), int64(len(file)), func(frame []byte) bool {
			frames = append(frames, frame)
			return true
		})
		if isWhole := bytes.HasPrefix(file, fileOf(frames)); isWhole != (err == nil) {
			t.Fatalf("got %q, %v", frames, err)
		}
	})
}
