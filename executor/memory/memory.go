// Package memory divides an executor's memory among the things that could grow
// without bound. It is part of the engine.
//
// Nothing here allocates or waits. An operator estimates what it holds and asks
// whether that fits; if not, it spills.
//
//	account := budget.Open() // for each task
//	defer account.Close()
//	table := account.Reserve() // for each operator
//	if !table.Fit(size) {
//		... // spills
//		table.Release()
//	}
package memory

import "sync"

// Budget is the memory of one executor. It is safe for concurrent use.
type Budget struct {
	limit, perTask int64
	reclaim        func() bool

	mu   sync.Mutex
	used int64
}

// NewBudget divides size bytes among tasks, of which slots run at a time. Only 60% is handed
// out: the rest is for read buffers, the user's functions and garbage.
func NewBudget(size int64, slots int) *Budget {
	limit := size / 10 * 6
	return &Budget{limit: limit, perTask: limit / int64(max(slots, 1)), reclaim: func() bool { return false }}
}

// Limit returns how much is handed out in all.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns how much is handed out now.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// OnPressure sets the function that is called when a task needs more memory than is free. The
// function tries to free some, and reports whether it did. Call OnPressure before the budget
// is used.
func (b *Budget) OnPressure(reclaim func() bool) { b.reclaim = reclaim }

// Take reserves memory that outlives a task, if there is room.
func (b *Budget) Take(n int64) bool { return b.take(n, false) }

// Give returns what Take reserved.
func (b *Budget) Give(n int64) { b.take(-n, true) }

func (b *Budget) take(n int64, force bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > 0 && !force && b.used+n > b.limit {
		return false
	}
	b.used += n
	return true
}

// Account is one task's part of a budget. It belongs to that task's goroutine.
type Account struct {
	budget *Budget
	held   int64
	peak   int64
}

// Open starts a task's account, which must be closed.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Share returns the most that the task can expect to hold.
func (a *Account) Share() int64 { return a.budget.perTask }

// Peak returns the most that the task has held.
func (a *Account) Peak() int64 { return a.peak }

// Close gives back whatever the task still holds.
func (a *Account) Close() {
	a.budget.Give(a.held)
	a.held = 0
}

// Reservation is the memory that one operator of a task holds.
type Reservation struct {
	account *Account
	size    int64
}

// Reserve starts an empty reservation.
func (a *Account) Reserve() *Reservation { return &Reservation{account: a} }

// Fit reports whether the operator may hold size bytes, and if so reserves them. An eighth of
// the task's share always fits, so that an operator makes progress even when earlier operators
// in the chain have taken the rest.
func (r *Reservation) Fit(size int64) bool {
	return size <= r.size || r.grow(size)
}

func (r *Reservation) grow(size int64) bool {
	a := r.account
	// Growing in steps keeps the shared lock out of the per-record path.
	size += a.Share() / 64
	extra, small := size-r.size, size <= a.Share()/8
	if !small && a.held+extra > a.Share() {
		return false
	}
	granted := a.budget.Take(extra)
	for !granted && a.budget.reclaim() {
		granted = a.budget.Take(extra)
	}
	if !granted {
		if !small {
			return false
		}
		a.budget.take(extra, true)
	}
	r.size, a.held = size, a.held+extra
	a.peak = max(a.peak, a.held)
	return true
}

// Release gives everything back. The reservation can be used again.
func (r *Reservation) Release() {
	r.account.budget.Give(r.size)
	r.account.held -= r.size
	r.size = 0
}

// Unlimited returns a reservation in which everything fits, for an operator
// that has nothing left to spill.
func Unlimited() *Reservation { return NewBudget(1<<62, 1).Open().Reserve() }
