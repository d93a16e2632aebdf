package jobs_test

import (
	"strings"
	"testing"
)

func TestJoinPairsEveryLineOfARepeatedKey(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		left := r.file("a\tL1\nleft only\tL2\na\tL3\tmore\n\nb\t\nb\t\n")
		right := r.file("a\tR1\nb\tR2\n  \nright only\tR3\nA\tR4\na\tR5\tmore\n")
		r.expect(sorted(r.saved("join", left, right)),
			"a\tL1\tR1", "a\tL1\tR5\tmore", "a\tL3\tmore\tR1", "a\tL3\tmore\tR5\tmore", "b\t\tR2", "b\t\tR2")
		r.expect(r.summary("join", left, right), "rows\t6")
	})
}

func TestJoinWithAnEmptySideIsEmpty(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.expect(r.saved("join", r.file("a\t1\n"), r.file("")))
		r.expect(r.summary("join", r.file(""), r.file("a\t1\n")), "rows\t0")
	})
}

func TestJoinNamesALineWithoutATab(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		good, bad := r.file("a\t1\n"), r.file(strings.Repeat("a\t1\n", 40)+"b,2\nc\t3\n")
		r.fails(bad+":41: there is no tab", "join", bad, good)
		r.fails(bad+":41: there is no tab", "join", good, bad)
	})
}
