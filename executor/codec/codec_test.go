package codec_test

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"math/rand"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"
	_ "time/tzdata"

	"github.com/vonk/vonk/executor/codec"
)

type (
	Line struct {
		SKU   string
		Count int16
		Notes []string
	}
	Order struct {
		ID      int64
		Flags   [3]bool
		Price   float64
		Raw     []byte
		Weights []float32
		Lines   []Line
		Pair    [2]string
		ByName  map[string][]uint64
		Gift    *Line
		Nothing struct{}
		Voids   []struct{}
		Wave    complex128
	}
	Tree struct {
		Value int
		Kids  []*Tree
	}
)

func roundTrip[T any](t *testing.T, v T) T {
	t.Helper()
	data, err := codec.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	got, err := codec.Unmarshal[T](data)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func survives[T any](t *testing.T, v T) {
	t.Helper()
	if got := roundTrip(t, v); !reflect.DeepEqual(got, v) {
		t.Errorf("%#v came back as %#v", v, got)
	}
}

func TestRandomValuesSurviveEvenIntoAUsedVariable(t *testing.T) {
	c, err := codec.For[Order]()
	if err != nil {
		t.Fatal(err)
	}
	var used Order
	err = quick.Check(func(o Order) bool {
		var first, second codec.Writer
		c.Encode(&first, &o)
		c.Decode(codec.NewReader(first.Buf), &used)
		c.Encode(&second, &used)
		return reflect.DeepEqual(o, used) && bytes.Equal(first.Buf, second.Buf)
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEdgeValuesSurvive(t *testing.T) {
	survives(t, Order{})
	survives(t, Order{Raw: []byte{}, Lines: []Line{}, ByName: map[string][]uint64{}})
	survives(t, []int64{math.MinInt64, math.MaxInt64, 1<<53 + 1})
	survives(t, [2]uint64{math.MaxUint64})
	survives(t, struct{ A, B int64 }{math.MinInt64, 1<<53 + 1})
	survives(t, "\xff\x00 not UTF-8")
	survives(t, struct{}{})
	survives(t, Tree{1, []*Tree{{2, nil}, nil, {3, []*Tree{{}}}}})
	survives(t, struct{ N *big.Int }{new(big.Int).Lsh(big.NewInt(-3), 200)})
	survives(t, []netip.Addr{netip.MustParseAddr("::1")})
}

func TestATimeKeepsItsZoneAndItsNeighbours(t *testing.T) {
	type Stamped struct {
		time.Time
		Note string
	}
	amsterdam, err := time.LoadLocation("Europe/Amsterdam")
	if err != nil {
		t.Fatal(err)
	}
	for _, zone := range []*time.Location{time.UTC, time.Local, amsterdam, time.FixedZone("", -3600), time.FixedZone("CET", 3600)} {
		want := time.Date(2024, 1, 2, 3, 4, 5, 6, zone)
		got := roundTrip(t, Stamped{want, "kept"})
		if got.Note != "kept" || got.String() != want.String() || got.AddDate(0, 6, 0).String() != want.AddDate(0, 6, 0).String() {
			t.Errorf("%v came back as %v, %q", want, got.Time, got.Note)
		}
	}
	survives(t, time.Time{})
}

type token struct{ text string }

func (s token) MarshalBinary() ([]byte, error) {
	if s.text == "bad" {
		return nil, errors.New("refused")
	}
	return []byte(s.text), nil
}

func (s *token) UnmarshalBinary(data []byte) error {
	s.text += string(data)
	return nil
}

type Redacted struct{ Password string }

func (Redacted) MarshalText() ([]byte, error) { return []byte("***"), nil }
func (*Redacted) UnmarshalText([]byte) error  { return nil }

func TestMarshalersAreUsedAtAnyDepthUnlessTheyCouldLoseData(t *testing.T) {
	survives(t, map[string][]token{"a": {{"x"}, {"y"}}})
	survives(t, Redacted{"hunter2"})
	if _, err := codec.Marshal([]token{{"bad"}}); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("a failing marshaler gave %v", err)
	}
}

func refusal[T any]() error {
	_, err := codec.For[T]()
	return err
}

func keyRefusal[K comparable]() error {
	_, err := codec.HashFor[K]()
	return err
}

func TestWhatWouldNotSurviveIsRefusedByName(t *testing.T) {
	type inner struct{ hidden int }
	_ = inner{}.hidden
	for want, err := range map[string]error{
		".Items[].hidden is unexported": refusal[struct{ Items []inner }](),
		".V is an interface":            refusal[struct{ V error }](),
		".F is a func":                  refusal[struct{ F func() }](),
		".C[] is a chan":                refusal[struct{ C map[int]chan int }](),
		"(key) is of type *int":         refusal[map[*int]int](),
		".P is of type *int":            keyRefusal[struct{ P *int }](),
		".At is a time.Time":            keyRefusal[struct{ At time.Time }](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type (
	Branch struct {
		Kids   []*Branch
		hidden int
	}
	Document struct{ Root *Branch }
)

func (Document) MarshalText() ([]byte, error) { return nil, nil }
func (*Document) UnmarshalText([]byte) error  { return nil }

func TestATypeThatOnlyAMarshalerCoversIsStillRefusedElsewhere(t *testing.T) {
	_ = Branch{}.hidden
	if err := refusal[struct {
		Covered Document
		Bare    []*Branch
	}](); err == nil || !strings.Contains(err.Error(), ".Bare[].hidden is unexported") {
		t.Fatalf("got %v", err)
	}
}

func TestACycleIsAnError(t *testing.T) {
	loop := &Tree{}
	loop.Kids = []*Tree{loop, loop}
	if _, err := codec.Marshal(loop); err == nil || !strings.Contains(err.Error(), "cycle") {
		t.Fatalf("got %v", err)
	}
}

func TestACloneSharesNothing(t *testing.T) {
	c, _ := codec.For[Order]()
	original := Order{Raw: []byte{1}, Lines: []Line{{Notes: []string{"a"}}}, Gift: &Line{}}
	clone, arena := original, codec.Arena{}
	c.Clone(&arena, &clone)
	if !reflect.DeepEqual(clone, original) {
		t.Fatalf("got %+v", clone)
	}
	clone.Raw[0], clone.Lines[0].Notes[0], clone.Gift.SKU = 2, "b", "c"
	if original.Raw[0] != 1 || original.Lines[0].Notes[0] != "a" || original.Gift.SKU != "" {
		t.Fatalf("the original became %+v", original)
	}
}

func hash[K comparable](k K) uint64 {
	h, err := codec.HashFor[K]()
	if err != nil {
		panic(err)
	}
	return h(&k)
}

func TestEqualKeysHashAlikeInEveryProcess(t *testing.T) {
	type key struct {
		Small int8
		X     float64
		Name  string
	}
	if hash(key{1, 0, "ab"}) != hash(key{1, math.Copysign(0, -1), strings.ToLower("AB")}) {
		t.Error("0 and -0 hash differently")
	}
	if hash([2]string{"a", "b"}) == hash([2]string{"b", "a"}) {
		t.Error("the order of fields does not count")
	}
	// These are the published values of XXH3 and SplitMix64.
	if hash("") != 0x2d06800538d394c2 || hash(int64(0)) != 0xe220a8397b1dcdaf {
		t.Errorf("got %#x and %#x", hash(""), hash(int64(0)))
	}
}

func FuzzDecode(f *testing.F) {
	seed, _ := codec.Marshal(Order{Lines: []Line{{SKU: "a"}}, ByName: map[string][]uint64{"b": {1}}, Gift: &Line{}})
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		order, err := codec.Unmarshal[Order](data)
		if err != nil {
			return
		}
		first, _ := codec.Marshal(order)
		if second, _ := codec.Marshal(roundTrip(t, order)); !bytes.Equal(first, second) {
			t.Fatalf("%+v did not survive", order)
		}
	})
}

func TestIntegersOfEveryWidthSurvive(t *testing.T) {
	var numbers []struct{ N uint64 }
	for shift := range 64 {
		numbers = append(numbers, struct{ N uint64 }{1 << shift}, struct{ N uint64 }{1<<shift - 1}, struct{ N uint64 }{0xdeadbeefcafef00d >> shift})
	}
	for i, got := range roundTrip(t, numbers) {
		if got != numbers[i] {
			t.Errorf("%#x became %#x", numbers[i].N, got.N)
		}
	}
}
