package vet

import (
	"go/token"
	"go/types"
	"math"
)

const never = token.Pos(math.MaxInt32)

// findLate finds the package variables that are assigned only after rdd.Init, Main or Run. An
// executor never returns from those calls, so it does not see the assignments.
func (p *program) findLate() {
	early, late := map[*unit]token.Pos{}, map[*unit]bool{}
	for _, start := range p.starts {
		p.runUntilInit(start, early, late)
	}
	for k, u := range p.units {
		if _, ok := early[u]; !ok {
			p.reach(k, late, everyCall)
		}
	}
	assigned, parsed := map[*types.Var]token.Pos{}, never
	for _, u := range p.units {
		isLate := func(pos token.Pos) bool { return late[u] || pos > early[u] }
		for _, w := range u.writes {
			if first, ok := assigned[w.variable]; isGlobal(w.variable) && isLate(w.pos) && (!ok || w.pos < first) {
				assigned[w.variable] = w.pos
			}
		}
		if u.parse.IsValid() && isLate(u.parse) {
			parsed = min(parsed, u.parse)
		}
	}
	for v, pos := range assigned {
		p.late[v] = "and executors may never run the assignment at " + p.site(pos) + ": pass the value as an argument, or assign it before rdd.Init"
	}
	if parsed != never {
		for _, v := range append(p.flags, nil) {
			p.late[v] = "and executors never reach the flag.Parse at " + p.site(parsed) + ": parse flags before rdd.Init, Main or Run"
		}
	}
}

// runUntilInit follows k as an executor would run it. For k and the units that it calls, early
// gets the position at which an executor stops. late gets the units that are called after that
// position. runUntilInit reports whether an executor stops in k.
func (p *program) runUntilInit(k key, early map[*unit]token.Pos, late map[*unit]bool) bool {
	u := p.units[k]
	if u == nil {
		return false
	}
	if _, seen := early[u]; !seen {
		early[u] = never
		if u.initCall.IsValid() {
			early[u] = u.initCall
		}
		for _, c := range u.calls {
			if c.pos > early[u] {
				p.reach(c.to, late, everyCall)
			} else if p.runUntilInit(c.to, early, late) {
				early[u] = c.pos
			}
		}
	}
	return early[u] != never
}
