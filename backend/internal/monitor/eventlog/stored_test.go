package eventlog

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// holds reports whether a JSON value has all that an earlier one had.
func holds(now, earlier any) bool {
	switch earlier := earlier.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range earlier {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		array, _ := now.([]any)
		return slices.EqualFunc(array, earlier, holds)
	}
	return now == earlier
}

func TestEveryFieldStoredByAnEarlierReleaseIsRead(t *testing.T) {
	paths, _ := filepath.Glob("../../../../test/compat/testdata/stored/events-*.jsonl")
	unseen := maps.Clone(eventTypes())
	for _, path := range paths {
		log, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		events, err := readAll(string(log))
		if err != nil || len(events) != len(lines) {
			t.Fatalf("%s has %d lines, and gives %d events: %v", path, len(lines), len(events), err)
		}
		for i, event := range events {
			var stored, read map[string]any
			encoded, err := json.Marshal(event)
			if err := errors.Join(err, json.Unmarshal(encoded, &read), json.Unmarshal([]byte(lines[i]), &stored)); err != nil {
				t.Fatal(err)
			}
			if read["event"], read["time"] = nameOf(event), stored["time"]; !holds(read, stored) {
				t.Errorf("%s\nreads as %s", lines[i], encoded)
			}
			delete(unseen, nameOf(event))
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no stored log has %v: add one", slices.Sorted(maps.Keys(unseen)))
	}
}
