package where

import "iter"

// Paths yields each way to cut a column's name at a dot: into the name of a group, and a name within that group.
func Paths(column string) iter.Seq2[string, string] {
	return func(yield func(group, inner string) bool) {
		for i := range len(column) {
			if column[i] == '.' && !yield(column[:i], column[i+1:]) {
				return
			}
		}
	}
}
