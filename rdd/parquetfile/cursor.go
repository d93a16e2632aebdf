package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"
)

// assembly walks the chosen columns of a row group side by side.
type assembly struct {
	cursors []*cursor
	// bad is the first fault of this row. The row is still read to its end, so that the
	// cursors stay level and the next row is whole.
	bad error
	// damage ends the reading. From then on cursors give nulls, which ends every list.
	damage error
}

func (a *assembly) reject(n *node, err error) {
	if a.bad == nil {
		a.bad = fmt.Errorf("column %q: %w", n.path, err)
	}
}

func (a *assembly) start(g rowGroup) {
	for i, c := range a.cursors {
		chunk := g.chunks[i]
		c.close()
		if c.pages = chunk.PagesFrom(chunk.window); chunk.codec == meta.Lz4Raw {
			c.fail(guard(func() error { return checkLZ4(chunk) }))
		}
	}
}

func (a *assembly) startRow() {
	a.bad = nil
	for _, c := range a.cursors {
		if c.leaf.repetition > 0 && c.peek().RepetitionLevel() > 0 {
			c.fail(fmt.Errorf("%w: the column is out of step with the others", errDamaged))
		}
	}
}

func (a *assembly) finish() error {
	for _, c := range a.cursors {
		if c.more() {
			c.fail(fmt.Errorf("%w: the column has more rows than its row group", errDamaged))
		}
	}
	return a.damage
}

func (a *assembly) close() {
	for _, c := range a.cursors {
		c.close()
	}
}

// cursor gives the values of one leaf. The bytes of a value last until the cursor's next use.
type cursor struct {
	owner  *assembly
	leaf   *node
	pages  *parquet.FilePages
	page   parquet.Page
	values parquet.ValueReader
	ready  []parquet.Value
	buffer [128]parquet.Value
}

func (a *assembly) newCursor(leaf *node) *cursor {
	c := &cursor{owner: a, leaf: leaf}
	a.cursors = append(a.cursors, c)
	return c
}

func (c *cursor) fail(err error) {
	if err != nil && c.owner.damage == nil {
		c.owner.damage = fmt.Errorf("column %q: %w", c.leaf.path, err)
	}
}

func (c *cursor) more() bool {
	if len(c.ready) == 0 && c.owner.damage == nil {
		c.fail(guard(c.refill))
	}
	return len(c.ready) > 0
}

func (c *cursor) peek() *parquet.Value {
	if len(c.ready) == 0 && !c.more() {
		c.fail(fmt.Errorf("%w: the column has fewer rows than its row group", errDamaged))
		c.buffer[0] = parquet.Value{}
		c.ready = c.buffer[:1]
	}
	return &c.ready[0]
}

func (c *cursor) take() *parquet.Value {
	v := c.peek()
	c.ready = c.ready[1:]
	return v
}

// refill leaves nothing ready at the end of the chunk.
func (c *cursor) refill() error {
	for {
		if c.page != nil {
			n, err := c.values.ReadValues(c.buffer[:])
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if c.ready = c.buffer[:n]; n > 0 {
				return nil
			}
			parquet.Release(c.page)
			c.page = nil
		}
		page, err := c.pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		c.page, c.values = page, page.Values()
	}
}

func (c *cursor) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		c.pages.Close()
	}
	c.pages, c.page, c.values, c.ready = nil, nil, nil, nil
}

// branch is the cursors under one node. Any of them knows the levels down to that node.
type branch []*cursor

// skipBelow passes over the next value if it is defined to less than the level.
func (b branch) skipBelow(level int) bool {
	if level == 0 || b[0].peek().DefinitionLevel() >= level {
		return false
	}
	for _, c := range b {
		c.take()
	}
	return true
}

// each calls read for every element of the list or map that is next, and is not null.
func (b branch) each(n *node, read func()) {
	for more := !b.skipBelow(n.defined + 1); more; more = b[0].more() && b[0].peek().RepetitionLevel() >= n.repetition {
		read()
	}
}
