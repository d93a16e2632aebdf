package parquetfile

import (
	"fmt"
	"strconv"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

const cellBytes = unsafe.Sizeof(format.Value{})

func exactly(_, _ string) bool { return false }

// bindRow returns the filler of records of type format.Row. The cells of a batch are allocated together.
func (b *binding) bindRow(columns []format.Column) (filler, error) {
	fills := make([]filler, len(columns))
	for i, c := range columns {
		n, err := b.node.child(c.Name, exactly)
		if n != nil {
			fills[i], err = b.bindCell(n, c.Kind)
		}
		if err == nil {
			_, err = b.path.Bind(pathcolumn.Cell(columns, i), n != nil)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(b.sources) == 0 && len(b.node.children) > 0 && b.path.Idle() {
		return nil, noColumn(b.node, "of those in Columns")
	}
	width := len(columns)
	return func(dst variables) {
		cells := make([]format.Value, dst.n*width)
		for i := range dst.n {
			*(*format.Row)(dst.at(i)) = cells[i*width : (i+1)*width : (i+1)*width]
		}
		for i, fill := range fills {
			if fill != nil {
				fill(variables{unsafe.Pointer(&cells[i]), uintptr(width) * cellBytes, dst.n})
			}
		}
		b.applyPath(variables{unsafe.Pointer(&cells[0]), uintptr(width) * cellBytes, dst.n})
	}, nil
}

// bindCell returns the filler of one cell of a Row. It allows the changes of kind that format.Union makes, and
// can read bytes as text.
func (b *binding) bindCell(n *node, kind format.Kind) (filler, error) {
	if kind == format.JSON && (n.class != leafClass || n.Kind != format.JSON) {
		return b.bindJSONCell(n)
	}
	var set func(cell *format.Value, v *vector, i int) error
	switch from := n.Kind; {
	case n.class != leafClass:
		return nil, fmt.Errorf("column %q is %s, which only the kind json holds", n.path, n.describe())
	case from == format.Null:
		set = func(*format.Value, *vector, int) error { return nil }
	case from == kind, from == format.Date && kind == format.Time, from == format.String && kind == format.Bytes,
		kind == format.String && (from == format.Bytes || from == format.JSON || from == format.Decimal):
		set = func(cell *format.Value, v *vector, i int) error { v.cell(kind, i, cell); return nil }
	case from == format.Int && kind == format.Float:
		set = func(cell *format.Value, v *vector, i int) (err error) {
			cell.Kind = kind
			cell.Float, err = exactFloat(v.ints[i])
			return err
		}
	case from == format.Int && (kind == format.Decimal || kind == format.String):
		set = func(cell *format.Value, v *vector, i int) error {
			cell.Kind, cell.Text = kind, strconv.FormatInt(v.ints[i], 10)
			return nil
		}
	default:
		return nil, fmt.Errorf("column %q is %s, and cannot be read as %v", n.path, n.describe(), kind)
	}
	leaf := &binding{assembly: b.assembly, node: n}
	fill := leaf.bindLeaf(n.decode, eachVariable(func(place unsafe.Pointer, v *vector, i int) error { return set((*format.Value)(place), v, i) }))
	z := &sizer{assembly: b.assembly, node: n, leafSources: leaf.leafSources}
	return func(dst variables) {
		if sizes := z.measure(dst.n); b.damage == nil {
			fill(dst, sizes)
		}
	}, nil
}

func (b *binding) bindJSONCell(n *node) (filler, error) {
	s, err := newJSONRenderer(b.assembly, n, scope{})
	return func(dst variables) {
		if s.startBatch(dst.n); b.damage != nil {
			return
		}
		var text []byte
		for i := range dst.n {
			start := len(text)
			if text = s.appendNext(text); string(text[start:]) == "null" {
				text = text[:start]
			} else if len(text) > start { // safe to share: text is only appended to
				*(*format.Value)(dst.at(i)) = format.Value{Kind: format.JSON, Text: unsafe.String(&text[start], len(text)-start)}
			}
		}
	}, err
}
