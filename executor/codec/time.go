package codec

import (
	"strings"
	"sync"
	"time"
)

// time writes the zone's name, so that its rules apply again after decoding,
// and its offset, for a process that lacks those rules or has others.
func (w *Writer) time(t time.Time) {
	_, offset := t.Zone()
	w.varint(t.Unix())
	w.uvarint(uint64(t.Nanosecond()))
	w.string(t.Location().String())
	w.varint(int64(offset))
}

func (r *Reader) time() time.Time {
	t := time.Unix(r.varint(), int64(r.uvarint()))
	z := zone{r.string(), int(r.varint())}
	if z == (zone{name: "UTC"}) {
		return t.UTC()
	}
	named, fixed := z.locations()
	if _, offset := t.In(named).Zone(); offset == z.offset {
		return t.In(named)
	}
	return t.In(fixed)
}

type zone struct {
	name   string
	offset int
}

var zones = struct {
	sync.RWMutex
	known map[zone][2]*time.Location
}{known: map[zone][2]*time.Location{}}

func (z zone) locations() (named, fixed *time.Location) {
	zones.RLock()
	pair, ok := zones.known[z]
	zones.RUnlock()
	if ok {
		return pair[0], pair[1]
	}
	z.name = strings.Clone(z.name)
	fixed = time.FixedZone(z.name, z.offset)
	named, err := time.LoadLocation(z.name)
	// A name like CET is usually an abbreviation that time.Parse fixed to an offset.
	if err != nil || z.name != "Local" && !strings.Contains(z.name, "/") {
		named = fixed
	}
	zones.Lock()
	defer zones.Unlock()
	zones.known[z] = [2]*time.Location{named, fixed}
	return named, fixed
}
