package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

const mapOrder = "depends on the order of a map, which differs in every process: range over slices.Sorted(maps.Keys(m)), or move it into rdd.OnDriver"

func (w walker) rangeLoop(loop *ast.RangeStmt) {
	if _, ok := w.info.TypeOf(loop.X).Underlying().(*types.Map); ok && w.orderMatters(loop) {
		w.hazard(loop, mapOrder)
	}
}

// mapSequence reports a call of maps.Keys, Values or All, unless the code that consumes the
// sequence does not depend on its order.
func (w walker) mapSequence(seq *ast.CallExpr) {
	harmless := contains(w.decl, func(n ast.Node) bool {
		if n.Pos() > seq.Pos() || n.End() < seq.End() {
			return false
		}
		switch n := n.(type) {
		case *ast.RangeStmt:
			return n.X == seq && !w.orderMatters(n)
		case *ast.AssignStmt:
			return w.sortedAfter(w.object(n.Lhs[0]), n.End())
		case *ast.CallExpr:
			return w.sorts(n) || oneOf(w.callee(n), "maps.Collect maps.Insert slices.Max slices.Min slices.Contains")
		}
		return false
	})
	if !harmless {
		w.hazard(seq, mapOrder)
	}
}

func (w walker) orderMatters(loop *ast.RangeStmt) bool {
	if loop.Key == nil {
		return false
	}
	return contains(loop.Body, func(statement ast.Stmt) bool {
		switch s := statement.(type) {
		case *ast.AssignStmt:
			return s.Tok != token.DEFINE && !w.orderFree(loop, s)
		case *ast.ReturnStmt:
			return slices.ContainsFunc(s.Results, func(e ast.Expr) bool {
				return w.varies(loop, e) && w.info.TypeOf(e).String() != "error"
			})
		case *ast.ExprStmt:
			c, ok := s.X.(*ast.CallExpr)
			return ok && (strings.Contains(w.callee(c), ").Write") || strings.HasPrefix(w.callee(c), "fmt.Fprint") && !isOSFile(w.info.TypeOf(c.Args[0])))
		case *ast.SendStmt:
			return true
		}
		return false
	})
}

func isOSFile(t types.Type) bool { return t.String() == "*os.File" }

func (w walker) orderFree(loop *ast.RangeStmt, a *ast.AssignStmt) bool {
	target := w.root(a.Lhs[0])
	if target == nil || within(loop, target.Pos()) || w.sortedAfter(target, loop.End()) {
		return true
	}
	right, _ := a.Rhs[0].(*ast.CallExpr)
	if index, ok := a.Lhs[0].(*ast.IndexExpr); ok && w.varies(loop, index.Index) {
		// Order does not matter if each entry is stored under its own index, unless the value
		// stored is the target's length so far.
		return !contains(a.Rhs[0], func(c *ast.CallExpr) bool { return w.callee(c) == "len" && w.object(c.Args[0]) == target })
	}
	if a.Tok != token.ASSIGN { // floats round differently in another order
		basic, ok := w.info.TypeOf(a.Lhs[0]).Underlying().(*types.Basic)
		return ok && basic.Info()&types.IsInteger != 0
	}
	return !w.varies(loop, a.Rhs[0]) || right != nil && oneOf(w.callee(right), "min max math.Min math.Max") || keepsExtreme(loop, a)
}

// keepsExtreme recognizes "if v > most { most = v }".
func keepsExtreme(loop *ast.RangeStmt, a *ast.AssignStmt) bool {
	left, right := types.ExprString(a.Lhs[0]), types.ExprString(a.Rhs[0])
	return len(a.Lhs) == 1 && contains(loop.Body, func(s *ast.IfStmt) bool {
		test, ok := s.Cond.(*ast.BinaryExpr)
		if !ok || !within(s, a.Pos()) {
			return false
		}
		x, y := types.ExprString(test.X), types.ExprString(test.Y)
		return x == left && y == right || x == right && y == left
	})
}

// varies reports whether e uses a variable that is declared in the loop.
func (w walker) varies(loop *ast.RangeStmt, e ast.Expr) bool {
	return contains(e, func(id *ast.Ident) bool { return w.info.Uses[id] != nil && within(loop, w.info.Uses[id].Pos()) })
}

func within(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

func (w walker) sortedAfter(variable types.Object, pos token.Pos) bool {
	return variable != nil && contains(w.decl, func(c *ast.CallExpr) bool {
		return c.Pos() >= pos && w.sorts(c) && contains(c.Args[0], func(id *ast.Ident) bool { return w.info.Uses[id] == variable })
	})
}

func (w walker) sorts(c *ast.CallExpr) bool {
	name := w.callee(c)
	return strings.HasPrefix(name, "slices.Sort") || oneOf(name, "sort.Sort sort.Stable sort.Slice sort.SliceStable sort.Strings sort.Ints sort.Float64s")
}

func (w walker) callee(c *ast.CallExpr) string {
	switch f := w.object(c.Fun).(type) {
	case *types.Func:
		return f.FullName()
	case *types.Builtin:
		return f.Name()
	}
	return ""
}
