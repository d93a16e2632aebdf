package master

import (
	"context"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	// wantedCopies is how many workers keep a submission's files. The store has no room for files, so these
	// copies are what outlasts a change of master.
	wantedCopies = 3
	// copyAgainAfter is the pause before the copies that failed are tried again.
	copyAgainAfter = 5 * time.Second
	// maxFruitlessRounds is how many such tries may find the files nowhere, before their submission fails. A
	// worker that has the files may only be cut off, and it looks for a master for ten minutes.
	maxFruitlessRounds = int(10 * time.Minute / copyAgainAfter)
)

type copyState int

const (
	noCopy copyState = iota
	copying
	copied
	copyFailed
)

// copies says where a submission's files are.
type copies struct {
	// own is the master's copy.
	own     copyState
	holders []*holder
	// settled says that replicate has nothing to do, until a holder changes or a worker registers.
	settled bool
	retry   *actors.Timer
	// fruitlessRounds counts the retries in a row at which workers had failed, and no copy existed.
	fruitlessRounds int
	copyError       string
}

// holder is a worker that was asked to keep the files.
type holder struct {
	worker *workerInfo
	state  copyState
}

func (c *copies) anyHolder(state copyState) bool {
	return slices.ContainsFunc(c.holders, func(h *holder) bool { return h.state == state })
}

func (c *copies) hasFiles() bool     { return c.own == copied || c.anyHolder(copied) }
func (c *copies) filesAreSafe() bool { return c.hasFiles() && !c.anyHolder(copying) }
func (c *copies) filesAreLost() bool { return !c.hasFiles() && c.fruitlessRounds >= maxFruitlessRounds }

func (c *copies) sources() (addresses []string) {
	for _, h := range c.holders {
		if h.state == copied {
			addresses = append(addresses, h.worker.Address)
		}
	}
	return addresses
}

func (c *copies) holderOn(w *workerInfo) *holder {
	if i := slices.IndexFunc(c.holders, func(h *holder) bool { return h.worker == w }); i >= 0 {
		return c.holders[i]
	}
	return nil
}

func (c *copies) dropHolder(w *workerInfo) {
	c.holders, c.settled = slices.DeleteFunc(c.holders, func(h *holder) bool { return h.worker == w }), false
}

// replicate gets the master a copy, and replaces the holders that are lost, draining or have failed.
func (m *Master) replicate(ctx actors.Context, s *submission) {
	if s.own == noCopy {
		s.own = copying
		keeper, driver, sources := m.config.Files, *s.record.Driver, s.sources()
		ctx.Go(func(work context.Context) any { return ownCopyMade{driver.Token, keeper.Keep(work, driver, sources)} })
	}
	lacking := wantedCopies
	for _, h := range s.holders {
		if h.state != copyFailed && h.worker.available() {
			lacking--
		}
	}
	if lacking <= 0 || s.settled {
		s.settled = lacking > 0
		return
	}
	m.firstWorker(func(w *workerInfo) bool {
		if w.launchesDrivers() && s.holderOn(w) == nil {
			m.addHolder(s, w)
			lacking--
		}
		return lacking == 0
	})
	s.settled = lacking > 0
}

func (m *Master) addHolder(s *submission, w *workerInfo) {
	if h := s.holderOn(w); h == nil || h.state == copyFailed {
		s.dropHolder(w)
		m.send(w.link, standalone.KeepFiles{Driver: *s.record.Driver, Sources: s.sources()})
		s.holders = append(s.holders, &holder{w, copying})
	}
}

func (m *Master) onOwnCopyMade(ctx actors.Context, msg ownCopyMade) {
	switch s := m.submissionByToken(msg.token); {
	case s == nil:
		m.releaseOwnCopy(ctx, msg.token)
	case msg.err == nil:
		s.own = copied
	default:
		s.own = copyFailed
		s.retryLater(ctx)
	}
}

func (m *Master) onFilesKept(ctx actors.Context, msg standalone.FilesKept) {
	if w := m.workerByLink[ctx.Sender()]; w != nil {
		m.noteCopy(ctx, w, msg)
	}
}

func (m *Master) noteCopy(ctx actors.Context, w *workerInfo, msg standalone.FilesKept) {
	s := m.submissionByToken(msg.Token)
	if s == nil {
		m.proveLeadership() // a deposed master does not know the leader's submissions
		m.send(w.link, standalone.ReleaseFiles{Token: msg.Token})
		return
	}
	s.dropHolder(w)
	h := &holder{w, copied}
	if s.holders = append(s.holders, h); msg.Error != "" {
		ctx.Log().Warn().Msgf("%s cannot keep the files of %s: %s", w.ID, s.record.ID, msg.Error)
		h.state, s.copyError = copyFailed, msg.Error
		s.retryLater(ctx)
	}
}

// reconcileCopies takes a registering worker's word for which files it has.
func (m *Master) reconcileCopies(ctx actors.Context, w *workerInfo, tokens []string) {
	for _, s := range m.submissions {
		s.dropHolder(w)
	}
	for _, token := range tokens {
		m.noteCopy(ctx, w, standalone.FilesKept{Token: token})
	}
}

func (s *submission) retryLater(ctx actors.Context) {
	if !s.retry.Pending() {
		s.retry = ctx.After(copyAgainAfter, copyAgain{s})
	}
}

func (s *submission) forgetFailedCopies() {
	if s.hasFiles() {
		s.fruitlessRounds = 0
	} else if s.anyHolder(copyFailed) {
		s.fruitlessRounds++
	}
	s.holders, s.settled = slices.DeleteFunc(s.holders, func(h *holder) bool { return h.state == copyFailed }), false
	if s.own == copyFailed {
		s.own = noCopy
	}
}

func (m *Master) releaseCopies(ctx actors.Context, s *submission) {
	s.retry.Cancel()
	for _, h := range s.holders {
		m.send(h.worker.link, standalone.ReleaseFiles{Token: s.record.Token})
	}
	m.send(ctx.Self(), releaseFiles{s.record.Token}) // once the submission's end is stored
}

func (m *Master) releaseOwnCopy(ctx actors.Context, token string) {
	if keeper := m.config.Files; keeper != nil {
		ctx.Go(func(context.Context) any {
			keeper.Release(token)
			return nil
		})
	}
}
