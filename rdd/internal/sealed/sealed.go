// Package sealed keeps programs from implementing an interface, so that it can gain methods.
package sealed

// Interface is for such an interface to embed.
type Interface interface{ sealed() }

// Mark is for its implementations to embed.
type Mark struct{}

func (Mark) sealed() {}
