package adaptive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// sizes is what the driver knows of a measured shuffle.
type sizes struct {
	reducers int
	maps     []summary
	total    int64
}

// measure returns the sizes of the shuffles of some datasets. Its error is a lineage.Unmeasured while
// the planner has yet to run their map stages.
func measure(reducers int, datasets ...*lineage.Dataset) (measured []*sizes, _ error) {
	var missing lineage.Unmeasured
	for _, d := range datasets {
		if _, isMeasured := d.Summaries(); !isMeasured {
			missing = append(missing, lineage.Shuffle{Dataset: d, Reducers: reducers})
		}
	}
	if missing != nil {
		return nil, missing
	}
	for _, d := range datasets {
		s := &sizes{reducers: reducers}
		summaries, _ := d.Summaries()
		for _, encoded := range summaries {
			decoded, err := codec.Unmarshal[summary](encoded)
			if err != nil {
				return nil, err
			}
			s.maps, s.total = append(s.maps, decoded), s.total+decoded.Bytes
		}
		measured = append(measured, s)
	}
	return measured, nil
}

// usualSegment returns the size of each segment that a summary does not list.
func (m summary) usualSegment(reducers int) float64 {
	rest := m.Bytes
	for _, large := range m.Large {
		rest -= large.Bytes
	}
	return float64(rest) / float64(max(reducers-len(m.Large), 1))
}

// sumByReducer returns what each reducer has in some shuffles together, and the total.
func sumByReducer(shuffles ...*sizes) (byReducer []float64, total float64) {
	byReducer = make([]float64, shuffles[0].reducers)
	var common float64
	for _, s := range shuffles {
		total += float64(s.total)
		for _, m := range s.maps {
			usual := m.usualSegment(s.reducers)
			common += usual
			for _, large := range m.Large {
				byReducer[large.Reducer] += float64(large.Bytes) - usual
			}
		}
	}
	for reducer := range byReducer {
		byReducer[reducer] += common
	}
	return byReducer, total
}

// byMap returns what each map has written for a reducer.
func (s *sizes) byMap(reducer int) []float64 {
	bytes := make([]float64, len(s.maps))
	for i, m := range s.maps {
		if at := slices.IndexFunc(m.Large, func(large segment) bool { return large.Reducer == reducer }); at >= 0 {
			bytes[i] = float64(m.Large[at].Bytes)
		} else {
			bytes[i] = m.usualSegment(s.reducers)
		}
	}
	return bytes
}

// heaviestKeys names the heaviest keys of some reducers.
func heaviestKeys(among func(reducer int) bool, shuffles ...*sizes) []string {
	bytes := map[string]float64{}
	for _, s := range shuffles {
		for _, m := range s.maps {
			for _, key := range m.Keys {
				if among(key.Reducer) {
					bytes[key.Text] += float64(key.Bytes)
				}
			}
		}
	}
	return Heaviest(bytes)
}

// Heaviest returns the few keys with the most weight, the heaviest first. It leaves out keys that are light beside that.
func Heaviest(weights map[string]float64) []string {
	const lightFactor = 16
	keys := slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	keys = keys[:min(len(keys), maxKeys)]
	for len(keys) > 1 && lightFactor*weights[keys[len(keys)-1]] < weights[keys[0]] {
		keys = keys[:len(keys)-1]
	}
	return keys
}
