package master

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
)

// journal keeps a Master from sending a message that its Store could contradict. A message leaves only
// when every change up to the end of its turn is stored. One write runs at a time, and the changes
// made meanwhile form the next write.
type journal struct {
	store statestore.Store
	// election is what the store's Load returned.
	election int64
	// changes holds the records that have yet to be written, and nil for each key to erase.
	changes map[string]record
	// next holds the messages that wait for changes to be written. held holds those that wait for the
	// write in progress.
	next, held []actors.Envelope
	writing    bool
}

func (j *journal) put(r record)     { j.change(r.key(), r) }
func (j *journal) erase(key string) { j.change(key, nil) }

func (j *journal) change(key string, r record) {
	if j.store == nil {
		return
	}
	if j.changes == nil {
		j.changes = map[string]record{}
	}
	j.changes[key] = r
}

func (j *journal) send(to actors.Ref, msg any) {
	j.next = append(j.next, actors.Envelope{To: to, Message: msg})
}

func (j *journal) reply(ctx actors.Context, msg any) {
	j.next = append(j.next, actors.Envelope{To: ctx.Sender(), Tag: ctx.Tag(), Message: msg})
}

// flush runs at the end of each turn. Unless a write is in progress, it starts one, or sends the
// waiting messages if nothing has changed.
func (j *journal) flush(ctx actors.Context) {
	if j.writing {
		return
	}
	store, election, changes := j.store, j.election, j.changes
	j.held, j.next, j.changes = j.next, nil, nil
	if j.writing = len(changes) > 0; !j.writing {
		j.onWritten(ctx)
		return
	}
	ctx.Go(func(work context.Context) any {
		if err := writeRecords(work, store, election, changes); err != nil {
			return RevokedLeadership{Err: fmt.Errorf("cannot store the master's state: %w", err)}
		}
		return written{}
	})
}

func (j *journal) onWritten(ctx actors.Context) {
	for _, e := range j.held {
		ctx.SendTagged(e.To, e.Tag, e.Message)
	}
	j.held, j.writing = nil, false
}
