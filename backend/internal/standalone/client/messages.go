package client

// The messages between nodes are in package standalone, and those to and from the
// DriverEndpoint in package backend.

// Outcome is from a ClientEndpoint to the actor that started it, when the first
// registration has succeeded or been given up. The message's own type is unexported,
// which keeps it out of traces.
type Outcome interface {
	// RegistrationErr is nil if a master has accepted the application.
	RegistrationErr() error
}

type outcome struct{ err error }

func (o outcome) RegistrationErr() error { return o.err }

// ending is from the Backend, just before it stops the ClientEndpoint. failure is nil after a success.
type ending struct{ failure error }

// retryRegistration is the ClientEndpoint's timer while it has no master.
type retryRegistration struct{}
