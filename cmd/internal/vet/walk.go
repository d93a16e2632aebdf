package vet

import (
	"go/ast"
	"go/token"
	"go/types"
)

// walker records what it finds in the unit at. To enter another unit, it is copied.
type walker struct {
	*summary
	info *types.Info
	decl ast.Decl
	at   key
	// atStart is true in init functions and variable initializers. once is true inside a sync.Once.Do.
	atStart, once bool
}

func (w walker) walk(node ast.Node) {
	u := w.unit(w.at)
	ast.Inspect(node, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Ident:
			w.ident(u, n)
		case *ast.CallExpr:
			return w.call(u, n)
		case *ast.AssignStmt:
			for _, left := range n.Lhs {
				w.write(left)
			}
			w.assign(n.Lhs, n.Rhs)
			return false
		case *ast.ValueSpec:
			var names []ast.Expr
			for _, name := range n.Names {
				names = append(names, name)
			}
			w.assign(names, n.Values)
			return false
		case *ast.IncDecStmt:
			w.write(n.X)
		case *ast.ReturnStmt:
			for _, result := range n.Results {
				w.bind(key{w.at.object, w.at.literal, true}, result)
			}
			return false
		case *ast.CompositeLit:
			for _, element := range n.Elts {
				w.value(element) // a stored function does not count as called, because its callers are unknown
			}
			return false
		case *ast.RangeStmt:
			w.rangeLoop(n)
		}
		return true
	})
}

func (w walker) ident(u *unit, id *ast.Ident) {
	if v, ok := w.info.Defs[id].(*types.Var); ok {
		u.locals = append(u.locals, v)
	}
	if v, ok := w.info.Uses[id].(*types.Var); ok && isGlobal(v) {
		u.reads = append(u.reads, access{id.Pos(), v})
	}
	if object := w.object(id); w.info.Uses[id] != nil && isFunc(object.Type()) {
		u.calls = append(u.calls, call{id.Pos(), key{object: object}, w.passesContextFile(id)})
	}
}

func (w walker) assign(left, right []ast.Expr) {
	for _, e := range left {
		if id, ok := e.(*ast.Ident); !ok || w.info.Defs[id] != nil {
			w.walk(e)
		}
	}
	for i, e := range right {
		v, ok := w.object(left[i]).(*types.Var)
		if !ok {
			w.value(e)
			continue
		}
		if c, ok := e.(*ast.CallExpr); ok && isFlagPackage(w.object(c.Fun)) {
			w.flags = append(w.flags, v)
		}
		w.bind(key{object: v}, e)
	}
}

// bind records that calling holder runs e, if e is a function.
func (w walker) bind(holder key, e ast.Expr) {
	for _, to := range w.value(e) {
		u := w.unit(holder)
		u.calls = append(u.calls, call{pos: e.Pos(), to: to})
	}
}

// value walks the evaluation of e. It returns the functions that e evaluates to, without
// counting them as called.
func (w walker) value(e ast.Expr) (held []key) {
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		w.at, w.atStart = key{literal: e}, false
		w.walk(e)
		return []key{w.at}
	case *ast.KeyValueExpr:
		w.walk(e.Key)
		return w.value(e.Value)
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			held = append(held, w.value(element)...)
		}
		return held
	case *ast.CallExpr:
		w.walk(e)
		if callee := w.object(e.Fun); callee != nil && isFunc(w.info.TypeOf(e)) {
			return []key{{object: callee, returned: true}}
		}
		return nil
	}
	object := w.object(e)
	if object == nil || !isFunc(object.Type()) {
		w.walk(e)
		return nil
	}
	if selector, ok := e.(*ast.SelectorExpr); ok {
		w.walk(selector.X)
	}
	if v, ok := object.(*types.Var); ok && isGlobal(v) {
		u := w.unit(w.at)
		u.reads = append(u.reads, access{e.Pos(), v})
	}
	return []key{{object: object}}
}

func (w walker) write(target ast.Expr) {
	if v := w.root(target); v != nil && !w.once {
		u := w.unit(w.at)
		u.writes = append(u.writes, access{target.Pos(), v})
	}
}

// root returns the previously declared variable that e is a part of, such as x for x.f[i].
func (w walker) root(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := w.info.Uses[e].(*types.Var)
		return v
	case *ast.SelectorExpr:
		if v, ok := w.info.Uses[e.Sel].(*types.Var); ok && isGlobal(v) {
			return v
		}
		return w.root(e.X)
	case *ast.IndexExpr:
		return w.root(e.X)
	case *ast.StarExpr:
		return w.root(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return w.root(e.X)
		}
	}
	return nil
}

// object returns the object that e names, ignoring type arguments.
func (w walker) object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if f, ok := w.info.Uses[e].(*types.Func); ok {
			return f.Origin()
		}
		return w.info.ObjectOf(e)
	case *ast.SelectorExpr:
		return w.object(e.Sel)
	case *ast.IndexListExpr:
		return w.object(e.X)
	case *ast.IndexExpr:
		if f, ok := w.object(e.X).(*types.Func); ok {
			return f
		}
	}
	return nil
}

func isFunc(t types.Type) bool {
	if t == nil {
		return false
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}
