package parquetfile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// maxDepth keeps levels within a byte.
const maxDepth = 255

type class uint8

const (
	leafClass class = iota
	listClass
	mapClass
	structClass
)

// node is a column or a group of a file. The legacy encodings of lists and maps are normalized to the standard
// form.
type node struct {
	format.Column
	class class
	path  string
	// defined is the definition level from which the node is not null. A list or a map has
	// elements from the next level on.
	defined int
	// optional says that the level defined-1 means that this node is null. A lower level means that an
	// ancestor is null.
	optional bool
	// children is a list's element, a map's key and value, or a group's fields.
	children []*node

	// The rest is for a leaf. Its index is its place in each row group.
	index  int
	stored column.Leaf
	leafType
}

func (n *node) describe() string {
	if n.class == leafClass {
		return "of kind " + n.Kind.String()
	}
	return [...]string{listClass: "a list", mapClass: "a map", structClass: "a group"}[n.class]
}

// element is an element of the footer's schema, with its place in the tree.
type element struct {
	*meta.SchemaElement
	path                   string
	definition, repetition int
	children               []*element
}

func (e *element) is(repetition meta.FieldRepetitionType) bool {
	return e.RepetitionType.V == repetition
}

func (e *element) isConverted(to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

// treeBuilder turns the footer's list of elements, which is depth first, into nodes.
type treeBuilder struct {
	footer *meta.FileMetaData
	unread []meta.SchemaElement
	leaves int
	err    error
}

func newTree(footer *meta.FileMetaData) (root *node, leaves int, err error) {
	if len(footer.Schema) == 0 {
		return nil, 0, errors.New("its footer has no schema")
	}
	b := &treeBuilder{footer: footer, unread: footer.Schema[1:]}
	top := &element{SchemaElement: &footer.Schema[0]}
	if err := b.readChildren(top, "", 0); err != nil {
		return nil, 0, err
	}
	root = &node{class: structClass, children: b.fields(top)}
	return root, b.leaves, b.err
}

func (b *treeBuilder) readChildren(parent *element, prefix string, depth int) error {
	for range parent.NumChildren.V {
		if len(b.unread) == 0 || depth == maxDepth {
			return fmt.Errorf("its schema ends early, or is nested more than %d deep", maxDepth)
		}
		e := &element{SchemaElement: &b.unread[0], path: prefix + b.unread[0].Name, definition: parent.definition, repetition: parent.repetition}
		if b.unread = b.unread[1:]; !e.is(meta.Required) {
			e.definition++
		}
		if e.is(meta.Repeated) {
			e.repetition++
		}
		parent.children = append(parent.children, e)
		if err := b.readChildren(e, e.path+".", depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (b *treeBuilder) fields(group *element) (nodes []*node) {
	for _, e := range group.children {
		nodes = append(nodes, b.field(e))
	}
	return nodes
}

// field treats a repeated element outside any LIST as a list that cannot be null.
func (b *treeBuilder) field(e *element) *node {
	if !e.is(meta.Repeated) {
		return b.value(e)
	}
	list := newNode(e)
	list.class, list.children = listClass, []*node{b.value(e)}
	list.defined--
	return list
}

func newNode(e *element) *node {
	return &node{
		Column: format.Column{Name: e.Name, Kind: format.JSON}, class: structClass,
		path: e.path, defined: e.definition, optional: e.is(meta.Optional),
	}
}

// value follows the backward-compatibility rules of the format's LogicalTypes.md.
func (b *treeBuilder) value(e *element) *node {
	n := newNode(e)
	if e.Type.Valid && len(e.children) == 0 {
		b.makeLeaf(n, e)
		return n
	}
	if len(e.children) == 1 && e.children[0].is(meta.Repeated) {
		entry, parts := e.children[0], e.children[0].children
		isMap := is[*meta.MapType](e.LogicalType.Value) || e.isConverted(deprecated.Map) || e.isConverted(deprecated.MapKeyValue)
		switch {
		case isMap && len(parts) == 2:
			n.class, n.children = mapClass, b.fields(entry)
			return n
		case !isMap && !is[*meta.ListType](e.LogicalType.Value) && !e.isConverted(deprecated.List):
		case len(parts) != 1 || parts[0].is(meta.Repeated) || entry.Name == "array" || entry.Name == e.Name+"_tuple":
			n.class, n.children = listClass, []*node{b.value(entry)}
			return n
		default:
			n.class, n.children = listClass, b.fields(entry)
			return n
		}
	}
	n.children = b.fields(e)
	return n
}

func (b *treeBuilder) makeLeaf(n *node, e *element) {
	n.class, n.index = leafClass, b.leaves
	n.stored = column.Leaf{Type: e.Type.V, Length: int(e.TypeLength.V), MaxDefinition: e.definition, MaxRepetition: e.repetition}
	b.leaves++
	if err := n.setType(e.SchemaElement, b.footer); err != nil && b.err == nil {
		b.err = fmt.Errorf("column %q: %w", n.path, err)
	}
}

func is[L meta.LogicalTypeValue](logical meta.LogicalTypeValue) bool {
	_, ok := logical.(L)
	return ok
}

// child returns the group's field with the name, or nil. An exact match is preferred to a name that same
// accepts.
func (n *node) child(name string, same func(a, b string) bool) (*node, error) {
	var exact, alike []*node
	for _, c := range n.children {
		if c.Name == name {
			exact = append(exact, c)
		} else if same(c.Name, name) {
			alike = append(alike, c)
		}
	}
	if exact == nil {
		exact = alike
	}
	switch len(exact) {
	case 0:
		return nil, nil
	case 1:
		return exact[0], nil
	}
	return nil, fmt.Errorf("the columns %q and %q both match %q", exact[0].path, exact[1].path, name)
}

// isAlwaysNull reports whether a leaf has Parquet's null type, which writers use when they saw no value to
// infer a type from.
func (n *node) isAlwaysNull() bool { return n.Kind == format.Null }

// firstLeaf returns nil for a group that has no leaf.
func (n *node) firstLeaf() *node {
	for _, c := range n.children {
		if leaf := c.firstLeaf(); leaf != nil {
			return leaf
		}
	}
	if n.class == leafClass {
		return n
	}
	return nil
}
