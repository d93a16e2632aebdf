package launcher

import (
	"flag"
	"io"
	"testing"
)

func TestABadFlagIsTheReasonRatherThanTheLastLineOfTheUsage(t *testing.T) {
	watcher := &outputWatcher{output: io.Discard}
	flags := flag.NewFlagSet("nightly", flag.ContinueOnError)
	flags.SetOutput(watcher)
	flags.String("day", "today", "the day to load")
	if flags.Parse([]string{"--conf", "a=b"}) == nil {
		t.Fatal("the flag was accepted")
	}
	if got := watcher.explain("exit status 2"); got != "exit status 2: flag provided but not defined: -conf" {
		t.Errorf("got %q", got)
	}
}
