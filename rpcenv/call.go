package rpcenv

import (
	"context"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// Answer turns a function into a Service that Call can use. The request and the reply must be
// small, and travel as msgpack. Use it for requests that must not queue in an actor's mailbox.
func Answer[Q, R any](f func(Q) (R, error)) Service {
	return func(request []byte) (Stream, error) {
		var question Q
		if err := msgpack.Unmarshal(request, &question); err != nil {
			return nil, err
		}
		reply, err := f(question)
		if err != nil {
			return nil, err
		}
		encoded, err := msgpack.Marshal(reply)
		return &oneChunk{encoded}, err
	}
}

// Call sends a request to a service that was made by Answer, and returns the reply. Like
// Env.Open, it blocks.
func Call[R, Q any](ctx context.Context, e *Env, address, service string, question Q) (reply R, _ error) {
	encoded, err := msgpack.Marshal(question)
	if err != nil {
		return reply, err
	}
	stream, err := e.Open(ctx, address, service, encoded)
	if err != nil {
		return reply, err
	}
	defer stream.Close()
	if encoded, err = io.ReadAll(NewReader(stream)); err == nil {
		err = msgpack.Unmarshal(encoded, &reply)
	}
	return reply, err
}

type oneChunk struct{ data []byte }

func (*oneChunk) Close() error { return nil }

func (c *oneChunk) Next() (chunk []byte, _ error) {
	if chunk, c.data = c.data, nil; chunk == nil {
		return nil, io.EOF
	}
	return chunk, nil
}
