package jsonfile

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// standardRead is how encoding/json reads a line, with numbers in interfaces kept exact.
func standardRead(t reflect.Type, line string) (any, error) {
	record := reflect.New(t).Interface()
	if !json.Valid([]byte(line)) {
		return nil, json.Unmarshal([]byte(line), record)
	}
	standard := json.NewDecoder(strings.NewReader(line))
	standard.UseNumber()
	return record, standard.Decode(record)
}

// checkReading returns the records of the good lines. They are compared once all lines are read,
// so that a record that shares a reused buffer is found out.
func checkReading(t *testing.T, record reflect.Type, lines []string) (records []any) {
	d := newDecoder(record)
	var good []string
	var wanted []any
	for _, line := range lines {
		if line = trimSpace(line); line == "" || checkText(line, false) != nil {
			continue
		}
		// Only in ignoring a beaten key does the reader differ on purpose.
		unbeaten, _ := new(inspector).inspect(shapeOf(record, map[reflect.Type]*shape{}), line)
		if json.Valid([]byte(line)) != json.Valid([]byte(unbeaten)) || isValid(line) != json.Valid([]byte(line)) {
			t.Errorf("%v: the syntax of %s is judged otherwise", record, line)
		}
		want, wantErr := standardRead(record, unbeaten)
		got := reflect.New(record).Interface()
		if err := d.decode(strings.Clone(line), got); (err == nil) != (wantErr == nil) {
			t.Errorf("%v: %s\n got the error %v\nwant the error %v", record, line, err, wantErr)
		} else if err == nil {
			good, records, wanted = append(good, line), append(records, got), append(wanted, want)
		}
	}
	for i := range records {
		if !reflect.DeepEqual(records[i], wanted[i]) {
			t.Errorf("%v: %s\n got %+v\nwant %+v", record, good[i], reflect.ValueOf(records[i]).Elem(), reflect.ValueOf(wanted[i]).Elem())
		}
	}
	return records
}

func checkWriting(t *testing.T, record reflect.Type, records []any) {
	var got, want bytes.Buffer
	e, err := Writer{}.NewEncoder(&got, record)
	if err != nil {
		t.Fatal(err)
	}
	standard := json.NewEncoder(&want)
	standard.SetEscapeHTML(false)
	for _, r := range append(records, reflect.New(record).Interface()) {
		got.Reset()
		want.Reset()
		if err, wantErr := e.Encode(r), standard.Encode(r); (err == nil) != (wantErr == nil) || got.String() != want.String() {
			t.Errorf("%v:\nwrote %s (%v)\n want %s (%v)", record, bytes.TrimSpace(got.Bytes()), err, bytes.TrimSpace(want.Bytes()), wantErr)
		}
	}
}

func TestRecordsOfAnyTypeAreReadAndWrittenAsByTheStandardLibrary(t *testing.T) {
	const types, linesOfEach = 1000, 30
	read := 0
	for seed := range uint64(types) {
		g := seeded(seed)
		record, lines := g.recordType(), make([]string, linesOfEach)
		for i := range lines {
			lines[i] = g.line(record)
		}
		records := checkReading(t, record, lines)
		checkWriting(t, record, records)
		read += len(records)
	}
	if all := types * linesOfEach; read < all/3 || read > all*9/10 {
		t.Errorf("%d of %d lines were good, which tests too little of either sort", read, all)
	}
}

func FuzzRecordsAreReadAndWrittenAsByTheStandardLibrary(f *testing.F) {
	for seed := range uint16(200) {
		g := seeded(uint64(seed))
		record := g.recordType()
		f.Add(seed, g.line(record)+"\n"+g.line(record))
	}
	f.Fuzz(func(t *testing.T, seed uint16, text string) {
		g := seeded(uint64(seed))
		record := g.recordType()
		checkWriting(t, record, checkReading(t, record, append(strings.Split(text, "\n"), g.line(record), g.line(record))))
	})
}
