package explore

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

const tolerance = 1e-9

// value is a result in a form that can be sorted: a number, some text, or a list
// of values.
type value struct {
	text   string
	number float64
	// parts is not nil for a list, whose text is then its brackets.
	parts []value
}

func canonical[R any](result R) value { return valueOf(reflect.ValueOf(&result).Elem(), true) }

// valueOf converts a Go value. It sorts maps and the outermost slices, whose order does not count.
func valueOf(v reflect.Value, outermost bool) value {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return value{number: v.Float()}
	case reflect.String:
		return value{text: strconv.Quote(v.String())}
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return value{text: "nil"}
		}
		return valueOf(v.Elem(), outermost)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() && v.CanInterface() {
			return value{text: fmt.Sprint(v)}
		}
		return listOf("{}", v.NumField(), false, func(i int) value { return valueOf(v.Field(i), outermost) })
	case reflect.Slice, reflect.Array:
		unordered := outermost && v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8
		return listOf("[]", v.Len(), unordered, func(i int) value { return valueOf(v.Index(i), false) })
	case reflect.Map:
		entries := v.MapRange()
		return listOf("[]", v.Len(), true, func(int) value {
			entries.Next()
			return value{text: "{}", parts: []value{valueOf(entries.Key(), false), valueOf(entries.Value(), false)}}
		})
	default:
		return value{text: fmt.Sprint(v)}
	}
}

func listOf(brackets string, n int, unordered bool, part func(i int) value) value {
	list := value{text: brackets, parts: make([]value, n)}
	for i := range n {
		list.parts[i] = part(i)
	}
	if unordered {
		slices.SortFunc(list.parts, value.compare)
	}
	return list
}

// compare orders two values. Numbers within the tolerance count as equal.
func (v value) compare(other value) int {
	order := cmp.Compare(v.number, other.number)
	if gap := math.Abs(v.number - other.number); !math.IsInf(gap, 0) && gap <= tolerance*max(1, math.Abs(v.number)) {
		order = 0
	}
	if order = cmp.Or(strings.Compare(v.text, other.text), order); order != 0 {
		return order
	}
	return slices.CompareFunc(v.parts, other.parts, value.compare)
}

// difference describes the first place where got differs from v, or returns "".
func (v value) difference(got value) string {
	if v.compare(got) == 0 {
		return ""
	}
	if v.parts == nil || got.parts == nil {
		return fmt.Sprintf("got %.200s, want %.200s", got, v)
	}
	i := 0
	for i < min(len(v.parts), len(got.parts)) && v.parts[i].compare(got.parts[i]) == 0 {
		i++
	}
	switch counts := fmt.Sprintf("got %d records, want %d", len(got.parts), len(v.parts)); {
	case v.text == "{}" && len(v.parts) == len(got.parts):
		return v.parts[i].difference(got.parts[i])
	case len(v.parts) == len(got.parts):
		return fmt.Sprintf("got %.200s, want %.200s", got.parts[i], v.parts[i])
	case i == len(v.parts) || i < len(got.parts) && got.parts[i].compare(v.parts[i]) < 0:
		return fmt.Sprintf("%s; one too many is %.200s", counts, got.parts[i])
	default:
		return fmt.Sprintf("%s; one that is missing is %.200s", counts, v.parts[i])
	}
}

func (v value) String() string {
	if v.parts == nil {
		return cmp.Or(v.text, fmt.Sprint(v.number))
	}
	parts := make([]string, len(v.parts))
	for i, part := range v.parts {
		parts[i] = part.String()
	}
	return v.text[:1] + strings.Join(parts, " ") + v.text[1:]
}
