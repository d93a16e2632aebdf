package jobs_test

import "testing"

func TestWordCountCutsAtAnyWhiteSpace(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("to be\tor\n\n  not\u00a0to Be, to")
		r.expect(sorted(r.saved("wordcount", in)), "Be,\t1", "be\t1", "not\t1", "or\t1", "to\t3")
	})
}

func TestWordCountSummaryIsTheTenCommonest(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.expect(r.summary("wordcount", r.file("l k j i h g\nf e d c b a\nl k l\n")),
			"l\t3", "k\t2", "a\t1", "b\t1", "c\t1", "d\t1", "e\t1", "f\t1", "g\t1", "h\t1")
	})
}
