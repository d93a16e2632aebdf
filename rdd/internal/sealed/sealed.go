// Package sealed keeps programs from implementing an interface, so that it can gain methods.
package sealed

// Interface is embedded by an interface that programs must not implement.
type Interface interface{ sealed() }

// Mark is embedded by the engine's implementations of a sealed interface.
type Mark struct{}

func (Mark) sealed() {}
