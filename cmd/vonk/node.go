package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/vonk/vonk/backend/daemon"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rpcenv"
)

// uiTries is how many ports the pages try when no port was given.
const uiTries = 16

// addNodeFlags adds the flags that a master and a worker have in common. It returns a function
// that builds the Node once the flags are parsed.
func addNodeFlags(flags *pflag.FlagSet, defaultPort, defaultUIPort uint16) func() (daemon.Node, error) {
	var node daemon.Node
	flags.StringVar(&node.Host, "host", "127.0.0.1", "the `ADDRESS` to listen on")
	flags.StringVar(&node.Advertise, "advertise", "", "the `HOST[:PORT]` that others dial, if that is not --host")
	port := flags.Uint16("port", defaultPort, "the `PORT` to listen on; 0 takes a free one")
	uiPort := flags.Uint16("ui-port", defaultUIPort, "the `PORT` of the pages, /metrics and /healthz; by default the first free one from there")
	flags.StringVar(&node.Pages.Host, "ui-host", "", "their `ADDRESS`, if that is not --host; off loopback, all but /healthz need "+daemon.TokenVariable)
	flags.DurationVar(&node.Timeout, "timeout", rpcenv.DefaultTimeout, "how long a peer may be silent")
	logLevel := flags.String("log-level", "info", "log from `LEVEL` up: debug, info, warn or error")
	flags.BoolVar(&node.AllowFaults, "allow-faults", false, "let applications run fault plans on their own executors")
	return func() (daemon.Node, error) {
		level, err := zerolog.ParseLevel(*logLevel)
		if err != nil {
			return node, fmt.Errorf("--log-level %q: use debug, info, warn or error", *logLevel)
		}
		if node.Timeout < 500*time.Millisecond {
			return node, errors.New("--timeout must be at least 500ms")
		}
		if node.Port, node.Pages.Port, node.Log = int(*port), int(*uiPort), ui.NewLogger(level); !flags.Changed("ui-port") {
			node.Pages.Tries = uiTries
		}
		return node, nil
	}
}
