package web

// An executor has no HTTP port: a machine may run many, and each would need a
// number, a token and a hole in the firewall. Its driver relays requests to it,
// over the cluster's own connections.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

const (
	relayService = "diagnostics"
	// keepAliveInterval is well within the shortest time-out of a link.
	keepAliveInterval = 200 * time.Millisecond
)

// Offer serves this process's diagnostics (health, metrics and profiles) to its peers, which fetch them
// with Relay.
func Offer(env *rpcenv.Env) {
	env.Serve(relayService, func(uri []byte) (rpcenv.Stream, error) {
		r, err := http.NewRequest(http.MethodGet, string(uri), nil)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(context.Background())
		stream := &keepAliveStream{response: make(chan []byte, 1), cancel: cancel}
		go func() {
			defer close(stream.response)
			a := &responseBuffer{header: http.Header{}}
			routes(Config{}).ServeHTTP(a, r.WithContext(ctx))
			encoded, _ := json.Marshal(relayedResponse{cmp.Or(a.status, http.StatusOK), a.header.Get("Content-Type"), a.Bytes()}) // which cannot fail
			stream.response <- encoded
		}()
		return stream, nil
	})
}

// Relay fetches uri from the node at address, and copies the response to w. If it returns an error, it has
// written nothing.
func Relay(ctx context.Context, w http.ResponseWriter, env *rpcenv.Env, address, uri string) error {
	stream, err := env.Open(ctx, address, relayService, []byte(uri))
	if err != nil {
		return err
	}
	defer stream.Close()
	var got relayedResponse
	if err := json.NewDecoder(rpcenv.NewReader(stream)).Decode(&got); err != nil {
		return err
	}
	w.Header().Set("Content-Type", cmp.Or(got.Type, "text/plain; charset=utf-8"))
	w.WriteHeader(got.Status)
	_, _ = w.Write(got.Body) // the client has gone
	return nil
}

type relayedResponse struct {
	Status int
	Type   string
	Body   []byte
}

// responseBuffer is an http.ResponseWriter in memory.
type responseBuffer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *responseBuffer) Header() http.Header    { return a.header }
func (a *responseBuffer) WriteHeader(status int) { a.status = status }

// keepAliveStream sends spaces until its JSON is ready, since a profile takes longer than a stream may be
// silent.
type keepAliveStream struct {
	response chan []byte
	cancel   func()
}

func (p *keepAliveStream) Next() ([]byte, error) {
	select {
	case encoded, more := <-p.response:
		if !more {
			return nil, io.EOF
		}
		return encoded, nil
	case <-time.After(keepAliveInterval):
		return []byte(" "), nil
	}
}

func (p *keepAliveStream) Close() error {
	p.cancel()
	return nil
}
