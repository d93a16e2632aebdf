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

// retryRegistration is the ClientEndpoint's timer while it has no master.
type retryRegistration struct{}
