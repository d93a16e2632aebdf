package master

import "github.com/vonk/vonk/backend/internal/standalone/statestore"

// The events, and the messages between nodes, are in package standalone. These stay within the master's process.

// From whoever runs the election to the Master.
type (
	// ElectedLeader makes a standby the leader, which takes over from the state in Store. It is sent
	// once.
	ElectedLeader struct {
		Store statestore.Store `json:"-"`
	}
	// RevokedLeadership ends a master. A failed read or write of the Store also results in this
	// message.
	RevokedLeadership struct {
		Err error `json:"-"`
	}
)

// From the Master's use of its Store.
type (
	// loaded carries the state that the previous master stored.
	loaded struct{ state storedState }
	// written says that a batch of changes is durable.
	written struct{}
)

// About the Master's own copy of a submission's files.
type (
	// ownCopyMade ends an attempt to keep the files.
	ownCopyMade struct {
		token string
		err   error
	}
	// releaseFiles is from the Master to itself, through the journal.
	releaseFiles struct{ token string }
)

// The Master's timers.
type (
	// reviewApplications runs while an application lacks executors.
	reviewApplications struct{}
	// submissionDue ends a pause between two attempts, or the wait for a lost driver or worker.
	submissionDue struct{}
	// copyAgain runs after a submission's files could not be copied.
	copyAgain struct{ submission *submission }
	// announceAgain and recoveryOverdue run during a recovery.
	announceAgain   struct{}
	recoveryOverdue struct{}
)
