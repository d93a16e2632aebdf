package store

import "context"

// Attempt is one start of a driver that a cluster has launched. It is zero for any other driver.
type Attempt struct {
	// Submission is the same for all attempts, and Number is larger for each later attempt.
	Submission string
	Number     int64
}

// Supersedes reports whether a is a later attempt of the same submission.
func (a Attempt) Supersedes(other Attempt) bool {
	return a.Submission != "" && a.Submission == other.Submission && a.Number > other.Number
}

// Session is what stores must know of the driver that uses them.
type Session struct {
	// Attempt may take any lock from an earlier attempt, at once.
	Attempt Attempt
	// Guard is nil outside tests.
	Guard Guard
}

type sessionKey struct{}

// Attach returns a context whose use of stores belongs to the session.
func (s Session) Attach(ctx context.Context) context.Context {
	if s.Attempt == (Attempt{}) && s.Guard == nil {
		return ctx
	}
	return context.WithValue(ctx, sessionKey{}, s)
}

// SessionOf returns the zero Session unless Attach has made the context.
func SessionOf(ctx context.Context) Session {
	s, _ := ctx.Value(sessionKey{}).(Session)
	return s
}
