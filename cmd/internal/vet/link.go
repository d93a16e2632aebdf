package vet

import (
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
)

// program is the summaries of all the user's packages, joined.
type program struct {
	summary
	fset *token.FileSet
	// late holds the variables that executors never assign, each with the reason and the
	// advice to show. The key nil stands for the command line.
	late     map[*types.Var]string
	findings map[token.Pos]string
}

// link joins the summaries and checks every definition. It returns one message for each faulty
// position.
func link(fset *token.FileSet, summaries []*summary) map[token.Pos]string {
	p := &program{summary{units: map[key]*unit{}}, fset, map[*types.Var]string{}, map[token.Pos]string{}}
	for _, s := range summaries {
		for k, u := range s.units {
			if p.units[k] == nil {
				p.units[k] = u
			} else { // a function variable that is assigned in two packages
				p.units[k].calls = append(p.units[k].calls, u.calls...)
			}
		}
		p.definitions, p.starts, p.flags = append(p.definitions, s.definitions...), append(p.starts, s.starts...), append(p.flags, s.flags...)
		for _, h := range s.misplaced {
			p.findings[h.pos] = h.message
		}
	}
	p.findLate()
	for _, d := range p.definitions {
		p.checkDefinition(d)
	}
	return p.findings
}

// reach adds to seen the units that may run when k runs.
func (p *program) reach(k key, seen map[*unit]bool, follow func(call) bool) map[*unit]bool {
	if u := p.units[k]; u != nil && !seen[u] {
		seen[u] = true
		for _, c := range u.calls {
			if follow(c) {
				p.reach(c.to, seen, follow)
			}
		}
	}
	return seen
}

func everyCall(call) bool { return true }

func (p *program) checkDefinition(d definition) {
	subject := "definition " + d.name
	withoutContextFile := p.reach(d.body, map[*unit]bool{}, func(c call) bool { return !c.withContextFile })
	body := p.reach(d.body, map[*unit]bool{}, everyCall)
	for u := range body {
		for _, task := range u.tasks {
			p.checkTask("a task of "+subject, task)
		}
	}
	for u := range body {
		for _, h := range u.hazards {
			if withoutContextFile[u] || !strings.HasPrefix(h.message, "reads "+files) {
				p.report(h.pos, subject, h.message)
			}
		}
		p.checkReads(subject, u)
	}
}

func (p *program) checkTask(subject string, task key) {
	units := p.reach(task, map[*unit]bool{}, everyCall)
	task.returned = true // a sequence that the function returns also runs in the task
	p.reach(task, units, everyCall)
	own := map[*types.Var]bool{}
	for u := range units {
		for _, v := range u.locals {
			own[v] = true
		}
	}
	for u := range units {
		for _, w := range u.writes {
			// isLocal leaves out the variable of a type switch, which has no single declaration.
			if !own[w.variable] && (isGlobal(w.variable) || p.isLocal(w.variable)) {
				p.report(w.pos, subject, "writes "+w.variable.Name()+
					", which tasks share within a process and the driver never sees: use a counter or an accumulator")
			}
		}
		p.checkReads(subject, u)
	}
}

func (p *program) isLocal(v *types.Var) bool {
	for _, u := range p.units {
		for _, local := range u.locals {
			if local == v {
				return true
			}
		}
	}
	return false
}

func (p *program) checkReads(subject string, u *unit) {
	for _, r := range u.reads {
		if why, ok := p.late[r.variable]; ok {
			name := "the command line"
			if r.variable != nil {
				name = r.variable.Name()
			}
			p.report(r.pos, subject, "reads "+name+", "+why)
		}
	}
}

func (p *program) report(pos token.Pos, subject, message string) {
	if p.findings[pos] == "" {
		p.findings[pos] = subject + " " + message
	}
}

func (p *program) site(pos token.Pos) string {
	at := p.fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}
