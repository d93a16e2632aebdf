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
	// pulseEvery is well within the shortest time-out of a link.
	pulseEvery = 200 * time.Millisecond
)

// Offer lets a node's peers see the diagnostics of its process, with Relay.
func Offer(env *rpcenv.Env) {
	env.Serve(relayService, func(uri []byte) (rpcenv.Stream, error) {
		r, err := http.NewRequest(http.MethodGet, string(uri), nil)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(context.Background())
		stream := &pulsing{answer: make(chan []byte, 1), cancel: cancel}
		go func() {
			defer close(stream.answer)
			a := &answer{header: http.Header{}}
			routes(Config{}).ServeHTTP(a, r.WithContext(ctx))
			encoded, _ := json.Marshal(relayed{cmp.Or(a.status, http.StatusOK), a.header.Get("Content-Type"), a.Bytes()}) // which cannot fail
			stream.answer <- encoded
		}()
		return stream, nil
	})
}

// Relay answers with what the node at address has under uri. After an error, it
// has written nothing.
func Relay(ctx context.Context, w http.ResponseWriter, env *rpcenv.Env, address, uri string) error {
	stream, err := env.Open(ctx, address, relayService, []byte(uri))
	if err != nil {
		return err
	}
	defer stream.Close()
	var got relayed
	if err := json.NewDecoder(rpcenv.NewReader(stream)).Decode(&got); err != nil {
		return err
	}
	w.Header().Set("Content-Type", cmp.Or(got.Type, "text/plain; charset=utf-8"))
	w.WriteHeader(got.Status)
	_, _ = w.Write(got.Body) // the client has gone
	return nil
}

type relayed struct {
	Status int
	Type   string
	Body   []byte
}

// answer is an http.ResponseWriter in memory.
type answer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }

// pulsing sends spaces until its JSON is ready, since a profile takes longer than
// a stream may be silent.
type pulsing struct {
	answer chan []byte
	cancel func()
}

func (p *pulsing) Next() ([]byte, error) {
	select {
	case encoded, more := <-p.answer:
		if !more {
			return nil, io.EOF
		}
		return encoded, nil
	case <-time.After(pulseEvery):
		return []byte(" "), nil
	}
}

func (p *pulsing) Close() error {
	p.cancel()
	return nil
}
