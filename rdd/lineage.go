package rdd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Lineage lists the steps that r is made of, one to a line, each before those it
// reads. It runs nothing, so it shows partitions and shuffles only for what an
// action has used already.
func (r RDD[T]) Lineage() string {
	var text strings.Builder
	for _, d := range ancestry(r) {
		fmt.Fprintf(&text, "%d: %s", d.id, strings.Join(d.facts(), ", "))
		for i, parent := range d.inputs() {
			lead := ", "
			if i == 0 {
				lead = " <- "
				if d.isShuffled() {
					lead += "shuffle of "
				}
			}
			fmt.Fprint(&text, lead, parent.id)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// LineageDOT is Lineage as a graph for Graphviz, with shuffles as bold edges.
func (r RDD[T]) LineageDOT() string {
	var text strings.Builder
	text.WriteString("digraph lineage {\n\tnode [shape=box];\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, d := range ancestry(r) {
		fmt.Fprintf(&text, "\t%d [label=\"%s\"];\n", d.id, escape.Replace(strings.Join(d.facts(), "\n")))
		style := ""
		if d.isShuffled() {
			style = ` [style=bold, label="shuffle"]`
		}
		for _, parent := range d.inputs() {
			fmt.Fprintf(&text, "\t%d -> %d%s;\n", parent.id, d.id, style)
		}
	}
	text.WriteString("}\n")
	return text.String()
}

// ancestry returns the newest first. A dataset is always newer than its inputs.
func ancestry(r input) []*dataset {
	root, _ := r.parts()
	all, seen := []*dataset{root}, map[*dataset]bool{root: true}
	for i := 0; i < len(all); i++ {
		for _, parent := range all[i].inputs() {
			if !seen[parent] {
				seen[parent], all = true, append(all, parent)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *dataset) int { return int(b.id - a.id) })
	return all
}

// inputs leaves out the other side of a join, which a shuffle only consults.
func (d *dataset) inputs() []*dataset {
	if d.writeShuffle == nil {
		return d.sources()
	}
	return d.parents
}

func (d *dataset) isShuffled() bool {
	fixed := d.fixed.Load()
	return fixed != nil && fixed.shuffled
}

func (d *dataset) facts() []string {
	facts := []string{d.name()}
	if fixed := d.fixed.Load(); fixed != nil {
		facts = append(facts, english.Plural(fixed.partitions, "partition", ""))
		if kind, _, _ := strings.Cut(fixed.partitioner, " "); kind != "" {
			facts[1] += " by " + kind
		}
	}
	if d.storage.Load() != 0 {
		facts = append(facts, "persisted")
	}
	return facts
}
