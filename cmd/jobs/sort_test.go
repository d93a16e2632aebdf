package jobs_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestSortIsByBytesAndKeepsEveryLine(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("pear\n\xff\n10\né\n\nfig\n9\n fig\nPear\nfig\nfig\ttree")
		r.expect(r.saved("sort", in), "", " fig", "10", "9", "Pear", "fig", "fig", "fig\ttree", "pear", "é", "\xff")
	})
}

func TestSortAgreesWithSortingASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	input := make([]string, 2000)
	for i := range input {
		input[i] = strings.Repeat("prefix", random.IntN(3)) + strconv.Itoa(random.IntN(500))
	}
	onEveryMaster(t, func(r runner) {
		in := r.file(strings.Join(input, "\n"))
		r.expect(r.saved("sort", in), sorted(input)...)
		r.expect(r.summary("sort", in), sorted(input)[:10]...)
	})
}

func TestSortOfNothingIsNothing(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.expect(r.saved("sort", r.file("")))
		r.expect(r.summary("sort", r.file("")))
	})
}
