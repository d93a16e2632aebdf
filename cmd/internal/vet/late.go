package vet

import (
	"go/token"
	"go/types"
	"math"
)

const never = token.Pos(math.MaxInt32)

// findLate finds the package variables that are set after executors branch off.
func (p *program) findLate() {
	early, late := map[*unit]token.Pos{}, map[*unit]bool{}
	for _, start := range p.starts {
		p.runUntilBranch(start, early, late)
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

// runUntilBranch notes in early how far executors get in k and in what it calls,
// and in late what is called after that. It reports whether they branch off in k.
func (p *program) runUntilBranch(k key, early map[*unit]token.Pos, late map[*unit]bool) bool {
	u := p.units[k]
	if u == nil {
		return false
	}
	if _, seen := early[u]; !seen {
		early[u] = never
		if u.branch.IsValid() {
			early[u] = u.branch
		}
		for _, c := range u.calls {
			if c.pos > early[u] {
				p.reach(c.to, late, everyCall)
			} else if p.runUntilBranch(c.to, early, late) {
				early[u] = c.pos
			}
		}
	}
	return early[u] != never
}
