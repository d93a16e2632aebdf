package parquetfile

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
)

type class uint8

const (
	leafClass class = iota
	listClass
	mapClass
	structClass
)

// node is a column or a group of a file, with every historic spelling of lists and maps
// reduced to one.
type node struct {
	format.Column
	class class
	path  string
	// defined is the definition level from which the node is not null. A list or a map has
	// elements from the next level on.
	defined int
	// repetition is the level of a value that continues this list or map, or the leaf's highest.
	repetition int
	// children is a list's element, a map's key and value, or a group's fields.
	children []*node

	// The rest is for a leaf.
	index  int
	decode decoder
	binary bool // its values are stored as bytes that a []byte may take
}

func (n *node) describe() string {
	if n.class == leafClass {
		return "of kind " + n.Kind.String()
	}
	return [...]string{listClass: "a list", mapClass: "a map", structClass: "a group"}[n.class]
}

// elements has the annotations that parquet-go does not pass on.
type elements map[*parquet.Column]*meta.SchemaElement

func newTree(f *parquet.File) *node {
	e := elements{}
	e.add(f.Root(), f.Metadata().Schema)
	root := &node{class: structClass}
	root.children = e.fields(f.Root())
	return root
}

func (e elements) add(c *parquet.Column, schema []meta.SchemaElement) {
	e[c] = &schema[len(e)] // the footer lists them depth first
	for _, child := range c.Columns() {
		e.add(child, schema)
	}
}

func (e elements) fields(group *parquet.Column) (nodes []*node) {
	for _, c := range group.Columns() {
		nodes = append(nodes, e.field(c))
	}
	return nodes
}

// field takes a repeated column outside any LIST as a list that cannot be null.
func (e elements) field(c *parquet.Column) *node {
	if !c.Repeated() {
		return e.value(c)
	}
	list := newNode(c)
	list.class, list.repetition, list.children = listClass, c.MaxRepetitionLevel(), []*node{e.value(c)}
	list.defined--
	return list
}

func newNode(c *parquet.Column) *node {
	return &node{
		Column: format.Column{Name: c.Name(), Kind: format.JSON}, class: structClass,
		path: strings.Join(c.Path(), "."), defined: c.MaxDefinitionLevel(), repetition: c.MaxRepetitionLevel(),
	}
}

// value follows the backward-compatibility rules of the format's LogicalTypes.md.
func (e elements) value(c *parquet.Column) *node {
	n := newNode(c)
	if c.Leaf() {
		n.class, n.index = leafClass, c.Index()
		n.setType(c.Type(), e[c])
		return n
	}
	if inner := c.Columns(); len(inner) == 1 && inner[0].Repeated() {
		entry, parts := inner[0], inner[0].Columns()
		isMap := is[*meta.MapType](c.Type()) || e[c].ConvertedType.V == deprecated.MapKeyValue
		switch n.repetition++; {
		case isMap && len(parts) == 2:
			n.class, n.children = mapClass, e.fields(entry)
			return n
		case !isMap && !is[*meta.ListType](c.Type()):
		case len(parts) != 1 || parts[0].Repeated() || entry.Name() == "array" || entry.Name() == c.Name()+"_tuple":
			n.class, n.children = listClass, []*node{e.value(entry)}
			return n
		default:
			n.class, n.children = listClass, e.fields(entry)
			return n
		}
	}
	n.children = e.fields(c)
	return n
}

func is[L meta.LogicalTypeValue](t parquet.Type) bool {
	_, ok := logicalTypeOf(t).(L)
	return ok
}

func logicalTypeOf(t parquet.Type) meta.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// child returns nil if no field of the group has the name, as same compares them.
// An exact match comes first.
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
