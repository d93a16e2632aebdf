package syntax

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func seed(f *testing.F) {
	for _, text := range []string{
		"a,b\r\nc,d", "\"a\nb\",\"c\"\"\n\"\n", ` "a" , b"c ,"d"e"` + "\n\"f", `"a\"` + "\n" + `\\","\x""\`, "\r\r\n\n,\t,\"\"",
	} {
		for options := range byte(8) {
			f.Add(text, options)
		}
	}
}

func FuzzTheMachineFindsTheRecordsThatParseDoes(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text string, options byte) {
		s := Compile(Dialect{Separator: ",\t "[options>>3%3], Quotes: options&1 != 0, Backslash: options&2 != 0, KeepSpaces: options&4 != 0})
		var want []int
		for i, r := 0, new(Record); i < len(text); i += s.Parse(text[i:], r) + 1 {
			want = append(want, i)
		}
		m, passage := s.Machine(), Identity()
		for i := range len(text) {
			next := len(text)
			if j, _ := slices.BinarySearch(want, i); j < len(want) {
				next = want[j]
			}
			if n, _ := s.Skip(passage[RecordStart], text[i:]); i+n != next {
				t.Fatalf("from %d the next record is at %d, want %d", i, i+n, next)
			}
			passage = m.Extend(passage, []byte{text[i]})
		}
		if atOnce := m.Extend(Identity(), []byte(text)); atOnce != passage {
			t.Fatalf("the passage is %v at once, and %v byte by byte", atOnce, passage)
		}
	})
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text string, _ byte) {
		// It knows no CR but in CRLF, which it changes within quotes, and it skips blank lines.
		text = strings.TrimLeft(strings.ReplaceAll(text, "\r", ""), "\n")
		want, err := csv.NewReader(strings.NewReader(text)).Read()
		if err != nil {
			return
		}
		var r Record
		Compile(Dialect{Separator: ',', Quotes: true, KeepSpaces: true}).Parse(text, &r)
		if r.Flaw != NoFlaw || !slices.EqualFunc(r.Cells, want, func(c Cell, text string) bool { return c.Text == text }) {
			t.Fatalf("got %+v, want %q", r, want)
		}
	})
}

func TestARecordOfBareSeparatorsTakesBoundedMemory(t *testing.T) {
	var r Record
	n := Compile(Dialect{Separator: ','}).Parse(strings.Repeat(",", MaxCells+9)+"\nnext", &r)
	if n != MaxCells+9 || r.Flaw != TooManyCells || len(r.Cells) != MaxCells {
		t.Errorf("got length %d, flaw %d and %d cells", n, r.Flaw, len(r.Cells))
	}
}
