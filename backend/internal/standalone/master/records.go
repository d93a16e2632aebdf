package master

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/executor/task"
)

const (
	// formatVersion is the version of the stored records.
	formatVersion = 1
	masterKey     = "master"
	workerPrefix  = "worker-"
	appPrefix     = "app-"
	// maxText bounds an application's name and its reason for ending, so that no write is too large.
	maxText = 4 << 10
)

// record is a piece of a master's stored state. The records say only whom a new master must wait for,
// which applications have ended, and how to launch the submitted drivers. The rest, including an application's environment, comes when
// workers and clients register again.
type record interface {
	key() string
	complete() bool
}

// versioned is a record as it is stored, in JSON.
type versioned[R any] struct {
	Version int `json:"version"`
	Record  R   `json:"record"`
}

// masterRecord is the Term of the last master.
type masterRecord struct {
	Cluster  string `json:"cluster"`
	Revision int64  `json:"revision"`
}

func (masterRecord) key() string      { return masterKey }
func (r masterRecord) complete() bool { return r.Cluster != "" && r.Revision > 0 }

type workerRecord struct {
	ID      string `json:"id"`
	Address string `json:"address"`
}

// workerKey makes a worker's record replace that of the last one at its address.
func workerKey(address string) string {
	hash := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%s%x", workerPrefix, hash[:8])
}

func (r workerRecord) key() string    { return workerKey(r.Address) }
func (r workerRecord) complete() bool { return r.ID != "" }

type appRecord struct {
	ID     string `json:"id"`
	Token  string `json:"token"`
	Name   string `json:"name"`
	Driver string `json:"driver"`
	// Serial is the application's place in the order of registration.
	Serial       int             `json:"serial"`
	Registered   time.Time       `json:"registered"`
	NextExecutor task.ExecutorID `json:"nextExecutor"`
	// Submission and Attempt are zero unless the cluster has launched the driver.
	Submission string `json:"submission,omitzero"`
	Attempt    int    `json:"attempt,omitzero"`
	// These are zero until the application has ended.
	State  string    `json:"state,omitzero"`
	Reason string    `json:"reason,omitzero"`
	Ended  time.Time `json:"ended,omitzero"`
	// Outcome is empty if it follows from State.
	Outcome string `json:"outcome,omitzero"`
}

func (r appRecord) outcome() string {
	switch {
	case r.Outcome != "":
		return r.Outcome
	case r.State == standalone.Finished:
		return standalone.Unknown
	case r.State == standalone.Lost:
		return standalone.Failed
	}
	return r.State
}

func (r appRecord) launchedAs() standalone.DriverKey {
	return standalone.DriverKey{App: r.Submission, Attempt: r.Attempt}
}

func (r appRecord) key() string { return r.ID }

func (r appRecord) complete() bool {
	return r.Token != "" && r.Driver != "" && slices.Contains([]string{"", standalone.Finished, standalone.Failed, standalone.Killed, standalone.Lost}, r.State)
}

func (r appRecord) removalMessage() string {
	return fmt.Sprintf("the master removed application %s: %s", r.ID, cmp.Or(r.Reason, "it has "+r.State))
}

func shorten(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "..."
	}
	return text
}

func writeRecords(ctx context.Context, store statestore.Store, election int64, changes map[string]record) error {
	entries := make([]statestore.Entry, 0, len(changes))
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		entry := statestore.Entry{Key: key}
		if r := changes[key]; r != nil {
			encoded, err := json.Marshal(versioned[record]{formatVersion, r})
			if err != nil {
				return err
			}
			entry.Value = append(encoded, '\n')
		}
		entries = append(entries, entry)
	}
	return store.Write(ctx, election, entries)
}

// storedState is all that a master finds when it takes over.
type storedState struct {
	election int64
	master   masterRecord
	workers  []workerRecord
	// apps has the live applications in order of registration, and then the others in the order in
	// which they ended.
	apps []appRecord
	// submissions is in the same order.
	submissions []submissionRecord
}

func readState(ctx context.Context, store statestore.Store) (s storedState, err error) {
	var entries []statestore.Entry
	if s.election, entries, err = store.Load(ctx); err != nil {
		return s, fmt.Errorf("cannot read the master's state: %w", err)
	}
	for _, entry := range entries {
		switch {
		case entry.Key == masterKey:
			s.master, err = decodeRecord[masterRecord](entry)
		case strings.HasPrefix(entry.Key, workerPrefix):
			s.workers, err = appendRecord(s.workers, entry)
		case strings.HasPrefix(entry.Key, appPrefix):
			s.apps, err = appendRecord(s.apps, entry)
		case strings.HasPrefix(entry.Key, submissionPrefix):
			s.submissions, err = appendRecord(s.submissions, entry)
		}
		if err != nil {
			return s, fmt.Errorf("the master's state in %s %w", store.Locate(entry.Key), err)
		}
	}
	slices.SortFunc(s.apps, func(a, b appRecord) int { return cmp.Or(a.Ended.Compare(b.Ended), cmp.Compare(a.Serial, b.Serial)) })
	slices.SortFunc(s.submissions, func(a, b submissionRecord) int {
		return cmp.Or(a.Ended.Compare(b.Ended), cmp.Compare(a.Serial, b.Serial))
	})
	return s, nil
}

func appendRecord[R record](records []R, entry statestore.Entry) ([]R, error) {
	r, err := decodeRecord[R](entry)
	return append(records, r), err
}

func decodeRecord[R record](entry statestore.Entry) (r R, _ error) {
	var stored versioned[json.RawMessage]
	err := json.Unmarshal(entry.Value, &stored)
	if err == nil && stored.Version > formatVersion {
		return r, fmt.Errorf("has format version %d, and this vonk reads up to %d: run a newer one", stored.Version, formatVersion)
	}
	if err == nil && stored.Version < 1 {
		err = errors.New("it states no format version")
	}
	if err == nil {
		err = json.Unmarshal(stored.Record, &r)
	}
	if err == nil && (!r.complete() || r.key() != entry.Key) {
		err = errors.New("a field is missing or wrong")
	}
	if err != nil {
		return r, fmt.Errorf("is damaged (%w): restore it, or remove it to start without what it held", err)
	}
	return r, nil
}
