package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"time"
)

// keeper keeps the bytes that it is given.
type keeper struct{ Text []byte }

func (k *keeper) UnmarshalJSON(text []byte) error {
	if k.Text = text; string(text) == "false" {
		return errors.New("false is not kept")
	}
	return nil
}

func (k keeper) MarshalJSON() ([]byte, error) {
	if k.Text == nil {
		return []byte(` [ "none" , "<&>" ] `), nil
	}
	return k.Text, nil
}

// level is a number that is spelled as text.
type level int

func (l *level) UnmarshalText(text []byte) error {
	if *l = level(len(text)); len(text) > 8 {
		return errors.New("too long for a level")
	}
	return nil
}

func (l level) MarshalText() ([]byte, error) { return []byte(strings.Repeat("<", int(l&7))), nil }

// shout is a string with methods, which take a pointer.
type shout string

func (s *shout) UnmarshalText(text []byte) error {
	*s = shout(strings.ToUpper(string(text)))
	return nil
}

func (s *shout) MarshalText() ([]byte, error) { return []byte(*s + "!"), nil }

// lower is like shout, but writes itself by value.
type lower string

func (l lower) MarshalText() ([]byte, error) { return []byte(strings.ToLower(string(l))), nil }

type odd int

func (o odd) IsZero() bool { return o%2 == 0 }

type (
	octet byte
	word  string
	Inner struct {
		X int     `json:"x,omitempty"`
		Y *string `json:",omitzero"`
	}
	Deeper struct {
		*Inner
		Z []Inner `json:"z,omitempty"`
	}
	hidden   struct{ H int }
	embedder struct {
		Deeper
		hidden
		word  //nolint:unused // JSON must leave it out
		level `json:"level"`
		Last  *Inner `json:"last,omitempty"`
	}
	hiddenPointer struct {
		*hidden
		N int
	}
	namedEmbed struct {
		Inner  `json:"inner"`
		hidden `json:"h"`
		fmt.Stringer
	}
	tree struct {
		Name     string
		At       time.Time `json:",omitzero"`
		Children []tree    `json:",omitempty"`
		ByName   map[string]*tree
		Next     *tree
	}
	twoCases struct {
		Lower string `json:"p"`
		Upper int    `json:"P"`
		Sk    bool
	}
	nest []nest
)

var leafTypes = []reflect.Type{
	reflect.TypeFor[bool](), reflect.TypeFor[string](), reflect.TypeFor[word](), reflect.TypeFor[any](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint](), reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[uintptr](), reflect.TypeFor[float32](), reflect.TypeFor[float64](), reflect.TypeFor[[]byte](), reflect.TypeFor[[]octet](),
	reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration](), reflect.TypeFor[json.Number](), reflect.TypeFor[json.RawMessage](),
	reflect.TypeFor[big.Int](), reflect.TypeFor[netip.Addr](), reflect.TypeFor[struct{}](), reflect.TypeFor[error](),
	reflect.TypeFor[keeper](), reflect.TypeFor[level](), reflect.TypeFor[shout](), reflect.TypeFor[lower](), reflect.TypeFor[odd](),
	reflect.TypeFor[Deeper](), reflect.TypeFor[embedder](), reflect.TypeFor[hiddenPointer](), reflect.TypeFor[namedEmbed](),
	reflect.TypeFor[tree](), reflect.TypeFor[twoCases](), reflect.TypeFor[nest](),
}

var keyTypes = []reflect.Type{
	reflect.TypeFor[string](), reflect.TypeFor[string](), reflect.TypeFor[word](), reflect.TypeFor[int8](), reflect.TypeFor[uint64](),
	reflect.TypeFor[level](), reflect.TypeFor[shout](), reflect.TypeFor[lower](), reflect.TypeFor[netip.Addr](),
	reflect.TypeFor[bool](), reflect.TypeFor[float64](), reflect.TypeFor[any](),
}

// generator makes record types, and lines that more or less fit them.
type generator struct {
	*rand.Rand
	leaves []reflect.Type
}

// seeded gives every second generator few kinds of leaves, all of which the library writes. Such
// types are mostly pointers and containers, which the library walks with unsafe code.
func seeded(seed uint64) generator {
	g := generator{rand.New(rand.NewPCG(seed, 17)), leafTypes}
	if seed%2 == 1 {
		g.leaves = []reflect.Type{
			timeType, reflect.TypeFor[*time.Time](), reflect.TypeFor[**time.Time](), reflect.TypeFor[*int](), reflect.TypeFor[[1]*string](),
			reflect.TypeFor[*[]byte](), reflect.TypeFor[struct{ P *time.Time }](), reflect.TypeFor[map[string]*float32](), reflect.TypeFor[*tree](),
			reflect.TypeFor[string](), reflect.TypeFor[*Deeper](), reflect.TypeFor[*json.Number](), reflect.TypeFor[*odd](),
		}
	}
	return g
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// recordType returns a type that Reader.Check takes.
func (g generator) recordType() reflect.Type {
	for {
		t := g.structType(2)
		if g.IntN(5) == 0 {
			t = g.anyType(3)
		}
		if checkType(t, unmarshaler) == nil && checkType(t, marshaler) == nil {
			return t
		}
	}
}

func (g generator) anyType(depth int) reflect.Type {
	switch choice := g.IntN(12); {
	case depth == 0 || choice > 4:
		return pick(g, g.leaves...)
	case choice == 0:
		return reflect.PointerTo(g.anyType(depth - 1))
	case choice == 1:
		return reflect.SliceOf(g.anyType(depth - 1))
	case choice == 2:
		return reflect.ArrayOf(g.IntN(3), g.anyType(depth-1))
	case choice == 3:
		return reflect.MapOf(pick(g, keyTypes...), g.anyType(depth-1))
	}
	return g.structType(depth - 1)
}

func (g generator) structType(depth int) reflect.Type {
	var all []reflect.StructField
	for i := range 1 + g.IntN(4) {
		name := pick(g, "", "", "", "", "a", "A", "user_id", "userid", "sk", "é", "a.b", "a b", "-", "<$>", "a_rather_long_name_of_a_key")
		options := pick(g, "", "", "", "", ",", ",omitempty", ",omitzero", ",string", ",omitempty,string", ",omitzero,omitempty")
		if g.IntN(30) == 0 {
			name = pick(g, "€", "'q'", `a\b`, "a'b", "😀")
		}
		if g.IntN(30) == 0 {
			options = pick(g, ",inline", ",unknown", ",embed", ",case:strict", ",case:ignore", ",format:hex", ", string", ",String", ",omitEmpty", ",,string")
		}
		all = append(all, reflect.StructField{Name: fmt.Sprint("F", i), Type: g.anyType(depth), Tag: reflect.StructTag(fmt.Sprintf("json:%q", name+options))})
	}
	if g.IntN(6) == 0 {
		inner := reflect.StructOf([]reflect.StructField{{Name: "E", Type: g.anyType(depth), Tag: pick[reflect.StructTag](g, "", `json:",omitempty"`)}})
		embedded := reflect.StructField{Name: "Embedded", Anonymous: true, Type: pick(g, inner, reflect.PointerTo(inner), reflect.TypeFor[*Deeper]())}
		all = append(all, embedded)
		last, other := len(all)-1, g.IntN(len(all))
		all[last], all[other] = all[other], all[last]
	}
	return reflect.StructOf(all)
}

var (
	numbers = strings.Fields(`0 -0 1 -1 7 127 128 -128 -129 255 256 32768 65536 2147483648 4294967296 9007199254740993 9223372036854775807
		9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615 18446744073709551616 99999999999999999999999
		1.0 -0.0 0.1 1.5 1e2 1E+2 1e-7 1e21 1e20 3.4028235e38 3.4028236e38 1e39 1.7976931348623157e308 1e309 5e-324 1e-999 7.038531e-26
		0.1234567890123456789012 16777217.0000001 2.2250738585072011e-308 1.00000005960464477539062500001`)
	texts = []string{
		`""`, `"a"`, `"é😀"`, `"\u00e9\ud83d\ude00"`, `"\"\\\/\b\f\n\r\t\u0000"`, `"<&>\u2028\u007f"`, `"\ufffd"`, `"a text of well over thirty-two bytes, with a \" late in it"`,
		`"AQID"`, `"AQ=="`, `"AQ"`, `"AR=="`, `"AQ\nID"`, `"10.0.0.1"`, `"null"`, `"true"`, `"}]"`, `"\"a\""`, `"\"a\" "`, `"\"\\'\""`, `"\"\\ud800\""`,
	}
	times = strings.Fields(`"2024-01-31T15:04:05Z" "2024-02-29T15:04:05.123456789+05:30" "0001-01-01T00:00:00Z" "2023-02-29T00:00:00Z" "2024-01-31"
		"2024-01-31T1:04:05Z" "2024-01-31T15:04:05,5Z" "2024-01-31T15:04:05+24:00" "2024-01-31t15:04:05z" "2024-01-31T15:04:05\u002b01:00" "2024-01-31T15:04:05-00:00"`)
	// notJSON are values that lax readers take.
	notJSON = []string{
		"01", "-01", "+1", "1.", ".5", "-", "1e", "1e+", "0x10", "0x1p-2", "1_0", "NaN", "Infinity", "-Inf", "tru", "nul", "nullx", "True", "", " 1", "1 2", "'a'",
		"\"\t\"", "\"\x00\"", `"\x"`, `"\'"`, `"\u12"`, `"\u12g4"`, `"a`, "[1,]", "[,1]", "[1 2]", "[1}", `{"a":1,}`, `{"a"}`, `{a:1}`, `{"a":1]`, "\x00", "\v1", "1\f",
	}
)

func (g generator) space() string { return pick(g, "", "", "", "", "", "", " ", "\t ") }

func (g generator) list(open, end string, n int, item func() string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = g.space() + item() + g.space()
	}
	return open + strings.Join(items, ",") + g.space() + end
}

func (g generator) number() string {
	return pick(g, pick(g, numbers...), pick(g, numbers...), fmt.Sprint(g.IntN(100)), fmt.Sprint(g.IntN(100)), fmt.Sprint(g.NormFloat64()))
}

func (g generator) anyValue(depth int) string {
	switch choice := g.IntN(8); {
	case choice == 0 && depth > 0:
		return g.list("[", "]", g.IntN(3), func() string { return g.anyValue(depth - 1) })
	case choice == 1 && depth > 0:
		return g.list("{", "}", g.IntN(3), func() string { return pick(g, texts...) + ":" + g.anyValue(depth-1) })
	case g.IntN(25) == 0:
		return pick(g, notJSON...)
	}
	return pick(g, g.number(), pick(g, texts...), pick(g, "true", "false", "null"))
}

func (g generator) value(t reflect.Type, depth int) string {
	switch zero := reflect.Zero(t); {
	case depth == 0 || g.IntN(15) == 0:
		return pick(g, "null", g.anyValue(2))
	case t == timeType:
		return pick(g, times[0], times[1], pick(g, times...))
	case t.Kind() == reflect.Interface, t.Kind() != reflect.Pointer && reflect.PointerTo(t).Implements(unmarshaler):
		return g.anyValue(2)
	case t == reflect.TypeFor[json.Number]():
		return pick(g, g.number(), g.quoted(g.number()))
	case t.Kind() == reflect.String, marshals(t, unmarshaler), t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && g.IntN(3) > 0:
		return pick(g, texts...)
	case t.Kind() == reflect.Bool:
		return pick(g, "true", "false")
	case zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return g.number()
	case t.Kind() == reflect.Pointer:
		return g.value(t.Elem(), depth)
	case t.Kind() == reflect.Map:
		return g.list("{", "}", g.IntN(3), func() string {
			return pick(g, pick(g, texts...), g.quoted(g.number())) + ":" + g.value(t.Elem(), depth-1)
		})
	case t.Kind() == reflect.Struct:
		return g.object(t, depth)
	}
	return g.list("[", "]", g.IntN(4), func() string { return g.value(t.Elem(), depth-1) })
}

func (g generator) quoted(value string) string {
	if g.IntN(5) == 0 {
		value = pick(g, notJSON...)
	}
	quoted, _ := json.Marshal(value)
	return string(quoted)
}

// object repeats some keys, leaves some out, and spells some in other ways.
func (g generator) object(t reflect.Type, depth int) string {
	keys := keysOf(nil, t, nil)
	return g.list("{", "}", g.IntN(len(keys)+2), func() string {
		if len(keys) == 0 || g.IntN(6) == 0 {
			return pick(g, `"other"`, `""`, `"€"`, `"q"`, `"a"`, `"F0"`, `"x"`, `"word"`, `"😀"`, `"user-id"`) + ":" + g.anyValue(2)
		}
		f := pick(g, keys...)
		value := g.value(f.typ, depth-1)
		if f.quoted && g.IntN(6) > 0 {
			value = g.quoted(value)
		}
		escaped := fmt.Sprintf(`\u%04x%s`, []rune(f.name)[0], string([]rune(f.name)[1:]))
		name := pick(g, f.name, f.name, f.name, f.name, escaped, strings.ToUpper(f.name), strings.ToLower(f.name), strings.NewReplacer("s", "ſ", "k", "\u212a").Replace(f.name))
		return `"` + name + `"` + g.space() + ":" + g.space() + value
	})
}

// line damages one line in ten.
func (g generator) line(t reflect.Type) string {
	line := g.value(t, 5)
	if at := g.IntN(len(line) + 1); g.IntN(10) == 0 {
		line = line[:at] + pick(g, "", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "\x00", " ") + pick(g, line[at:], line[min(at+1, len(line)):], "")
	}
	return line
}
