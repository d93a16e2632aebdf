package keyhash_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

func hashesAs[K comparable](t *testing.T, key K, want uint64) {
	t.Helper()
	k, _ := keyhash.New(reflect.TypeFor[K]())
	many := k.HashAll(keyhash.ColumnOf([]K{key, key}), []uint64{1, 1})
	if one := k.Hash(unsafe.Pointer(&key)); one != want || many[0] != want || many[1] != want {
		t.Errorf("%#v hashes to %#x alone and to %#x in a batch, want %#x", key, one, many, want)
	}
}

// Hashes decide partitions and order, so these values of the first release must stay.
func TestHashesAreThoseOfTheFirstRelease(t *testing.T) {
	hashesAs(t, "a", 0xe6c632b61e964e1f)
	hashesAs(t, "abc", 0x78af5f94892f3950)
	hashesAs(t, "word", 0x3668c5ad9d025e34)
	hashesAs(t, "sixteen letters.", 0x910bf04309e40486)
	hashesAs(t, "a string that is longer than sixteen bytes", 0xdcc24132836beec9)
	hashesAs(t, int64(-7), 0x6c1e186443822970)
	hashesAs(t, uint64(1<<63), 0x481ec0a212a9f3db)
	hashesAs(t, int32(7), 0x87caa57d0c40a709)
	hashesAs(t, true, 0xb4079162d11e15c3)
	hashesAs(t, 2.5, 0x619d3ba34c5da9e5)
	hashesAs(t, float32(2.5), 0x619d3ba34c5da9e5)
	hashesAs(t, complex(1, 2), 0x3bff51d09d2b1759)
	hashesAs(t, [3]uint16{1, 2, 3}, 0x37c73f3d2e4b06ad)
	hashesAs(t, [2]int32{1, 2}, 0x84d2b14043b60d36)
	hashesAs(t, [2]string{"a", "bcde"}, 0x460b859a91962f9c)
	hashesAs(t, struct{}{}, 0)
	hashesAs(t, struct{ A int64 }{5}, 0x1448a04afec05eee)
	hashesAs(t, struct{ A string }{"word"}, 0x10a7f9c4828a495)
	hashesAs(t, struct{ A, B int64 }{123456, -1}, 0x6364bf5ed199623f)
	hashesAs(t, struct{ A, B string }{"N", "O"}, 0x498413715b06adb0)
	hashesAs(t, struct {
		A int8
		B string
		C float64
		D uint32
	}{1, "three", 0.5, 9}, 0xcb9e79b399ca4cfb)
}

func packsFaithfully[K comparable](t *testing.T, draw func() K) {
	t.Helper()
	k, _ := keyhash.New(reflect.TypeFor[K]())
	keys := make([]K, 50_000)
	for i := range keys {
		keys[i] = draw()
	}
	forms, owners, exact := map[K]keyhash.Packed{}, map[keyhash.Packed]K{}, 0
	packed, hashes := make([]keyhash.Packed, len(keys)), make([]uint64, len(keys))
	k.Pack(keyhash.ColumnOf(keys), packed, hashes)
	for i, form := range packed {
		if hashes[i] != form.Hash() {
			t.Fatalf("%#v has two hashes", keys[i])
		}
		if earlier, seen := forms[keys[i]]; seen && earlier != form {
			t.Fatalf("%#v has two forms", keys[i])
		}
		if owner, seen := owners[form]; seen && owner != keys[i] {
			t.Fatalf("%#v and %#v have the same form", owner, keys[i])
		}
		if forms[keys[i]], owners[form] = form, keys[i]; form.Exact() {
			exact++
		}
	}
	if !k.Packs() || exact == 0 || exact == len(keys) {
		t.Errorf("%d of %d forms of a %T are exact, want some of both kinds", exact, len(keys), keys[0])
	}
}

func TestPackedFormsAreEqualJustWhenKeysAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// These bytes look like padding, lengths and marks.
	text := func(longest int) string {
		b := []byte(strings.Repeat("\x00", random.IntN(longest+1)))
		for range min(len(b), 2) {
			b[random.IntN(len(b))] = "\x00\x01\x02\xff"[random.IntN(4)]
		}
		return string(b)
	}
	type mixed struct {
		A string
		N uint16
		B string
	}
	packsFaithfully(t, func() string { return text(18) })
	packsFaithfully(t, func() struct{ A string } { return struct{ A string }{text(300)} })
	packsFaithfully(t, func() [2]string { return [2]string{text(9), text(9)} })
	packsFaithfully(t, func() mixed { return mixed{text(14), uint16(random.IntN(3)) << 8, text(3)} })
}
