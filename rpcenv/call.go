package rpcenv

import (
	"context"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// Answer makes a Service of a function from one small value to another, which
// travel as msgpack. It is for what must not wait in an actor's mailbox.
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

// Call asks a service that Answer made. Like Env.Open, it blocks.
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
