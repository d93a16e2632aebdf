package lineage

import (
	"fmt"
	"sort"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Text lists the dataset and its ancestors, one to a line, each before its inputs.
func Text(d *Dataset) string {
	var text strings.Builder
	for _, step := range d.WithAncestors() {
		fmt.Fprintf(&text, "%d: %s", step.ID, strings.Join(step.facts(), ", "))
		for i, input := range step.Inputs() {
			lead := ", "
			if i == 0 {
				lead = " <- "
				if step.isShuffled() {
					lead += "shuffle of "
				}
			}
			fmt.Fprint(&text, lead, input.ID)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// DOT is Text as a graph for Graphviz, with shuffles as bold edges.
func DOT(d *Dataset) string {
	var text strings.Builder
	text.WriteString("digraph lineage {\n\tnode [shape=box];\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, step := range d.WithAncestors() {
		fmt.Fprintf(&text, "\t%d [label=\"%s\"];\n", step.ID, escape.Replace(strings.Join(step.facts(), "\n")))
		style := ""
		if step.isShuffled() {
			style = ` [style=bold, label="shuffle"]`
		}
		for _, input := range step.Inputs() {
			fmt.Fprintf(&text, "\t%d -> %d%s;\n", input.ID, step.ID, style)
		}
	}
	text.WriteString("}\n")
	return text.String()
}

// WithAncestors returns the newest dataset first. A dataset is always newer than its inputs.
func (d *Dataset) WithAncestors() []*Dataset {
	all, seen := []*Dataset{d}, map[*Dataset]bool{d: true}
	for i := 0; i < len(all); i++ {
		for _, input := range all[i].Inputs() {
			if !seen[input] {
				seen[input], all = true, append(all, input)
			}
		}
	}
	sort.SliceStable(all, func(i, j int) bool { return all[i].ID > all[j].ID })
	return all
}

func (d *Dataset) isShuffled() bool {
	plan := d.Plan()
	return plan != nil && plan.Shuffled
}

func (d *Dataset) facts() []string {
	facts := []string{d.Name()}
	if plan := d.Plan(); plan != nil {
		facts = append(facts, english.Plural(plan.Partitions, "partition", ""))
		if kind, _, _ := strings.Cut(plan.Partitioner, " "); kind != "" {
			facts[1] += " by " + kind
		}
		for _, decision := range plan.Decisions {
			facts = append(facts, "["+decision.Text+"]")
		}
	}
	if d.isPersisted.Load() {
		facts = append(facts, "persisted")
	}
	return facts
}
