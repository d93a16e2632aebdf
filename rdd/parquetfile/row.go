package parquetfile

import (
	"fmt"
	"strconv"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

// cellFiller sets a cell, which is null, from the next values of its cursors.
type cellFiller func(cell *format.Value)

func (a *assembly) bindRow(root *node, columns []format.Column, row *format.Row) (func(), error) {
	fills := make([]cellFiller, len(columns))
	for i, c := range columns {
		n, err := root.child(c.Name, func(_, _ string) bool { return false })
		if n != nil {
			fills[i], err = a.bindCell(n, c.Kind)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(a.cursors) == 0 && len(root.children) > 0 {
		return nil, noColumn(root, "of those in Columns")
	}
	return func() {
		*row = make(format.Row, len(columns))
		for i, fill := range fills {
			if fill != nil {
				fill(&(*row)[i])
			}
		}
	}, nil
}

// bindCell allows the changes of kind that format.Union makes, and takes bytes for text.
func (a *assembly) bindCell(n *node, kind format.Kind) (cellFiller, error) {
	if kind == format.JSON && (n.class != leafClass || n.Kind != format.JSON) {
		return a.bindJSONCell(n)
	}
	var convert func(cell *format.Value) error
	switch from := n.Kind; {
	case n.class != leafClass:
		return nil, fmt.Errorf("column %q is %s, which only the kind json holds", n.path, n.describe())
	case from == kind, from == format.Null, from == format.Date && kind == format.Time,
		from == format.String && kind == format.Bytes,
		kind == format.String && (from == format.Bytes || from == format.JSON || from == format.Decimal):
	case from == format.Int && kind == format.Float:
		convert = func(cell *format.Value) (err error) {
			cell.Float, err = exactFloat(cell.Int)
			cell.Int = 0
			return err
		}
	case from == format.Int && (kind == format.Decimal || kind == format.String):
		convert = func(cell *format.Value) error {
			cell.Text, cell.Int = strconv.FormatInt(cell.Int, 10), 0
			return nil
		}
	default:
		return nil, fmt.Errorf("column %q is %s, and cannot be read as %v", n.path, n.describe(), kind)
	}
	under := branch{a.newCursor(n)}
	return func(cell *format.Value) {
		if under.skipBelow(n.defined) {
			return
		}
		cell.Kind = kind
		if n.decode(under[0].take(), cell); convert != nil {
			if err := convert(cell); err != nil {
				a.reject(n, err)
			}
		}
	}, nil
}

func (a *assembly) bindJSONCell(n *node) (cellFiller, error) {
	spell, err := a.bindJSON(n)
	var text []byte
	return func(cell *format.Value) {
		if text = spell(text[:0]); string(text) != "null" {
			*cell = format.Value{Kind: format.JSON, Text: string(text)}
		}
	}, err
}

// speller appends the next value of a node as JSON.
type speller func(out []byte) []byte

func (a *assembly) bindJSON(n *node) (speller, error) {
	first := len(a.cursors)
	if n.class == leafClass {
		a.newCursor(n)
	}
	parts := make([]speller, len(n.children))
	for i, child := range n.children {
		var err error
		if parts[i], err = a.bindJSON(child); err != nil {
			return nil, err
		}
	}
	under, cell := branch(a.cursors[first:]), &format.Value{Kind: n.Kind}
	if len(under) == 0 {
		return nil, fmt.Errorf("the group %q has no columns", n.path)
	}
	check := func(out []byte, err error) []byte {
		if err != nil {
			a.reject(n, err)
		}
		return out
	}
	return func(out []byte) []byte {
		if under.skipBelow(n.defined) {
			return append(out, "null"...)
		}
		switch n.class {
		case listClass:
			out = append(out, '[')
			under.each(n, func() { out = append(parts[0](out), ',') })
			return closeWith(out, ']')
		case mapClass:
			out = append(out, '{')
			under.each(n, func() {
				start := len(out)
				if out = parts[0](out); len(out) > start && out[start] != '"' { // a key is always a string
					out = check(jsontext.AppendString(out[:start], string(out[start:])))
				}
				out = append(parts[1](append(out, ':')), ',')
			})
			return closeWith(out, '}')
		case structClass:
			out = append(out, '{')
			for i, child := range n.children {
				out = check(jsontext.AppendString(out, child.Name))
				out = append(parts[i](append(out, ':')), ',')
			}
			return closeWith(out, '}')
		}
		n.decode(under[0].take(), cell)
		return check(jsontext.Append(out, *cell))
	}, nil
}

// closeWith puts a bracket in the place of the last comma, if there is one.
func closeWith(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, bracket)
}
