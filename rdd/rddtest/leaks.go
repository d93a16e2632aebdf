package rddtest

import (
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"strings"
	"time"
)

const (
	markKey = "rddtest"
	// endWithin is how long to wait for goroutines that are about to exit.
	endWithin = 3 * time.Second
)

// leaks describes the files and goroutines that a stopped context has left behind.
func leaks(scratch, mark string, hadResources bool) (found []string) {
	entries, _ := os.ReadDir(scratch) // if it is gone, nothing is in it
	for _, entry := range entries {
		found = append(found, fmt.Sprintf("the context left %s in local.dir", entry.Name()))
	}
	stacks := goroutines(mark, hadResources)
	for wait, deadline := time.Millisecond, time.Now().Add(endWithin); len(stacks) > 0 && time.Now().Before(deadline); wait = min(2*wait, 100*time.Millisecond) {
		time.Sleep(wait)
		stacks = goroutines(mark, hadResources)
	}
	for _, stack := range stacks {
		found = append(found, "a goroutine of the context or of a task is still running:\n"+stack)
	}
	return found
}

// pooledConnection matches the goroutines that net/http keeps for a client's connections. They
// outlive a closed resource if the transport is shared, as the default transport is.
var pooledConnection = regexp.MustCompile(`net/http\.\(\*persistConn\)\.(read|write)Loop\+|\(\*(http2)?ClientConn\)\.readLoop\+`)

func goroutines(mark string, hadResources bool) (stacks []string) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder never fails
	for entry := range strings.SplitSeq(profile.String(), "\n\n") {
		if _, stack, marked := strings.Cut(entry, fmt.Sprintf("%q:%q}\n", markKey, mark)); marked && (!hadResources || !pooledConnection.MatchString(stack)) {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}
