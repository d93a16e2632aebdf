package codec_test

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/executor/codec"
)

type everyStep struct {
	Flag    bool
	Count   int
	Text    string
	Numbers []float64
	Words   []string
	Pairs   [2]struct{ Name string }
	Table   map[string][]int32
	At      time.Time
	Big     *big.Int
	Empty   []struct{}
	Next    *everyStep
}

func TestFramesHoldTheBytesOfEncode(t *testing.T) {
	c, err := codec.For[everyStep]()
	if err != nil {
		t.Fatal(err)
	}
	v := everyStep{
		Flag: true, Count: -300, Text: strings.Repeat("text", 50), Numbers: make([]float64, 40), Words: []string{"", "a", "bc"}, Pairs: [2]struct{ Name string }{{"x"}},
		Table: map[string][]int32{"b": {1, 2}, "a": nil, "c": {}}, At: time.Unix(1e9, 5).UTC(), Big: big.NewInt(1 << 60), Empty: make([]struct{}, 3), Next: &everyStep{},
	}
	var w codec.Writer
	c.Encode(&w, &v)
	for _, size := range []int{1, 7, 64, len(w.Buf), 1 << 16} {
		frames, err := c.EncodeFrames(&v, size)
		if err != nil || !slices.EqualFunc(frames, slices.Collect(slices.Chunk(w.Buf, size)), bytes.Equal) {
			t.Errorf("frames of %d bytes: %v, %v", size, frames, err)
		}
	}
	v.Next = &v
	if _, err := c.EncodeFrames(&v, 1<<16); err == nil || !strings.Contains(err.Error(), "cycle") {
		t.Errorf("a cycle gave %v", err)
	}
}
