package kubernetes

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// driverTimeout is longer than any likely network.timeout. A driver that dies is still noticed at once,
// because its connection closes.
const driverTimeout = time.Hour

// RunMaster runs a Master on loopback, and gives ready the value for pods.MasterVariable. When ctx ends, it
// deletes the pods and returns.
func RunMaster(ctx context.Context, ready func(contact string), log zerolog.Logger) error {
	secret := rpcenv.NewSecret()
	env, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:0", Secret: secret, Timeout: driverTimeout, Log: log})
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = env.Close(closing) // the pods are gone, so a driver has nothing left to hear
	}()
	master, err := env.Spawn(standalone.MasterName, NewMaster(secret))
	if err != nil {
		return err
	}
	ready(secret + "@" + env.Address())
	defer context.AfterFunc(ctx, func() { env.System().Send(master, Shutdown{}) })()
	return env.System().Join(context.WithoutCancel(ctx), master)
}
