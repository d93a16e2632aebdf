// Package sentinel names the errors that a program has registered, so that the driver can
// recognize them in a task's failure. Every process of an application registers the same errors.
package sentinel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

type entry struct {
	name string
	err  error
}

var registry struct {
	sync.Mutex
	// entries only grows, so a copy of the slice may be read without the lock.
	entries []entry
	// byText counts the errors that have each text.
	byText map[string]int
}

// Register names an error after its text. Errors with the same text are told apart by the order
// in which they were registered.
func Register(err error) {
	text := err.Error()
	registry.Lock()
	defer registry.Unlock()
	if registry.byText == nil {
		registry.byText = map[string]int{}
	}
	registry.byText[text]++
	registry.entries = append(registry.entries, entry{fmt.Sprintf("%x.%d", xxh3.HashString(text), registry.byText[text]), err})
}

func entries() []entry {
	registry.Lock()
	defer registry.Unlock()
	return registry.entries
}

// NamesIn returns the names of the registered errors that err matches, with spaces between them.
func NamesIn(err error) string {
	var names []string
	for _, e := range entries() {
		if errors.Is(err, e.err) {
			names = append(names, e.name)
		}
	}
	return strings.Join(names, " ")
}

// Lookup returns this process's errors for a result of NamesIn.
func Lookup(names string) (found []error) {
	wanted := strings.Fields(names)
	for _, e := range entries() {
		if slices.Contains(wanted, e.name) {
			found = append(found, e.err)
		}
	}
	return found
}
