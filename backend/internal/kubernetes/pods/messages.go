package pods

import (
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// Between a Backend and the master, on one link.
type (
	// Prepare comes before the ClientEndpoint registers. It creates nothing.
	Prepare struct {
		Application standalone.ApplicationDescription `json:"-"`
		Settings    Settings                          `json:"-"`
	}
	// Prepared has the label Selector of everything that will be created, or an Error if the
	// application could never get a pod.
	Prepared struct{ Selector, Error string }
	// Release has the master delete what it has created. The end of the link has the same effect.
	Release struct{}
	// Released says that the master has deleted everything, or has given up.
	Released struct{}
)

func init() {
	rpcenv.Register[Prepare]()
	rpcenv.Register[Prepared]()
	rpcenv.Register[Release]()
	rpcenv.Register[Released]()
}
