package master

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	// submissionPrefix starts no key of the first release, whose masters pass over such records.
	submissionPrefix = "driver-"
	// maxDescription bounds a stored DriverDescription, so that no write is too large.
	maxDescription = 128 << 10
)

type submissionRecord struct {
	ID    string `json:"id"`
	Token string `json:"token"`
	Name  string `json:"name"`
	// Serial is the place in the order of registration, which submissions share with applications.
	Serial    int             `json:"serial"`
	Submitted time.Time       `json:"submitted"`
	Attempts  []attemptRecord `json:"attempts,omitempty"`
	// Driver is nil once the submission has ended. The other fields are zero until then.
	Driver  *standalone.DriverDescription `json:"driver,omitempty"`
	Outcome string                        `json:"outcome,omitzero"`
	Reason  string                        `json:"reason,omitzero"`
	Ended   time.Time                     `json:"ended,omitzero"`
}

type attemptRecord struct {
	Number        int       `json:"number"`
	Worker        string    `json:"worker"`
	WorkerAddress string    `json:"workerAddress"`
	WorkerUI      string    `json:"workerUI,omitzero"`
	Started       time.Time `json:"started"`
	// These are zero while the attempt runs.
	Outcome string    `json:"outcome,omitzero"`
	Reason  string    `json:"reason,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

func (r submissionRecord) key() string { return submissionPrefix + r.ID }

func (r submissionRecord) complete() bool {
	if r.Outcome != "" {
		return r.Token != "" && slices.Contains(standalone.Outcomes, r.Outcome)
	}
	d := r.Driver
	return r.Token != "" && d != nil && d.Token == r.Token && d.Cores > 0 && d.Memory > 0 && d.MaxAttempts > 0
}

func (r submissionRecord) tooLarge() bool {
	encoded, err := json.Marshal(r.Driver)
	return err != nil || len(encoded) > maxDescription
}
