package cells

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
)

func FuzzPlainCellsReadAsByTheGeneralRules(f *testing.F) {
	for _, text := range strings.Fields(`0 -0 - . -. .5 5. 1.2.3 -128 128 255 256 -0.0 0.1 76771.47 999999999999999 9.9999999999999 -999999999999999999
		2024-01-31 2023-02-29 2024-02-29 2024-00-01 2024-13-01 2024-04-31 0000-01-01 2024-01-31Z 2024-01-31T23:59:59Z 2024-01-31T24:00:00 2024-01-31T10:00:60`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := plainFloat(text, '.'); ok {
			want, err := strconv.ParseFloat(text, 64)
			withComma, _ := Numbers{Point: ','}.Float(strings.ReplaceAll(text, ".", ","), 64)
			if err != nil || math.Float64bits(got) != math.Float64bits(want) || withComma != want {
				t.Errorf("got the floats %v and %v, want %v (%v)", got, withComma, want, err)
			}
		}
		if _, ok := plainInt(text); ok {
			for _, bits := range []int{8, 32, 64} {
				got, err := Numbers{}.Int(text, bits)
				if want, wantErr := strconv.ParseInt(text, 10, bits); (err == nil) != (wantErr == nil) || err == nil && got != want {
					t.Errorf("got the int%d %v (%v), want %v (%v)", bits, got, err, want, wantErr)
				}
				unsigned, err := Numbers{}.Uint(text, bits)
				if want, _ := strconv.ParseInt(text, 10, 64); (err == nil) != (want >= 0 && want>>bits == 0) || err == nil && unsigned != uint64(want) {
					t.Errorf("got the uint%d %v (%v)", bits, unsigned, err)
				}
			}
		}
		for _, location := range []*time.Location{time.UTC, time.FixedZone("", 3600)} {
			if got, ok := plainTime(text, location); ok {
				if want, err := (Times{Location: location}).spelled(text); err != nil || got != want {
					t.Errorf("got the time %v, want %v (%v)", got, want, err)
				}
			}
		}
	})
}
