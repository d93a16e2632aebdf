package jobs_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func (r runner) expectRanks(got []string, want map[string]float64) {
	r.Helper()
	ranks := map[string]float64{}
	for _, line := range got {
		node, rank, _ := strings.Cut(line, "\t")
		ranks[node] = r.number(rank)
	}
	if len(got) != len(want) || !maps.EqualFunc(ranks, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		r.Errorf("got  %q\nwant %v", got, want)
	}
}

func TestPageRankKeepsDanglingAndUnlinkedNodes(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		// Nobody links to 1, and 3 links to nobody.
		in := r.file("1 2\n1 3\n2 3\n")
		r.expectRanks(r.saved("pagerank", in, "--iterations=0"), map[string]float64{"1": 1, "2": 1, "3": 1})
		r.expectRanks(r.saved("pagerank", in, "--iterations=1"), map[string]float64{"1": 0.15, "2": 0.575, "3": 1.425})
		r.expectRanks(r.saved("pagerank", in, "--iterations=2"), map[string]float64{"1": 0.15, "2": 0.21375, "3": 0.7025})
	})
}

func TestPageRankReadsAnyInt64AndSkipsComments(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("# from to\n-9223372036854775808\t9223372036854775807\n\n  # 5 6\n 9223372036854775806  \t-1 \n")
		r.expectRanks(r.saved("pagerank", in, "--iterations=1"), map[string]float64{
			"-9223372036854775808": 0.15, "9223372036854775807": 1, "9223372036854775806": 0.15, "-1": 1,
		})
	})
}

func TestPageRankSummaryIsTheTenHighest(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("1 99\n2 99\n3 99\n4 99\n5 99\n6 99\n7 99\n8 99\n9 99\n10 99\n11 50\n")
		var nodes []string
		for _, line := range r.summary("pagerank", in, "--iterations=1") {
			node, _, _ := strings.Cut(line, "\t")
			nodes = append(nodes, node)
		}
		r.expect(nodes, "99", "50", "1", "2", "3", "4", "5", "6", "7", "8")
	})
}

func TestPageRankAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	edges := [][2]string{{"7", "7"}, {"7", "8"}, {"7", "8"}} // a loop, and a link that counts twice
	for range 150 {
		edges = append(edges, [2]string{fmt.Sprint(random.IntN(40) - 25), fmt.Sprint(random.IntN(40) - 15)})
	}
	var text strings.Builder
	ranks, degree := map[string]float64{}, map[string]float64{}
	for _, e := range edges {
		fmt.Fprintln(&text, e[0], e[1])
		ranks[e[0]], ranks[e[1]] = 1, 1
		degree[e[0]]++
	}
	for range 10 {
		sums := map[string]float64{}
		for _, e := range edges {
			sums[e[1]] += ranks[e[0]] / degree[e[0]]
		}
		for node := range ranks {
			ranks[node] = 0.15 + 0.85*sums[node]
		}
	}
	onEveryMaster(t, func(r runner) { r.expectRanks(r.saved("pagerank", r.file(text.String())), ranks) })
}

func TestPageRankNamesALineThatIsNoEdge(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		for _, line := range []string{"7", "1 2 3", "1,2", "from to", "1 2.0", "1 9223372036854775808", "1 2 # why"} {
			in := r.file("# edges\n" + strings.Repeat("1 2\n", 20) + line + "\n2 1\n")
			r.fails(fmt.Sprintf("%s:22: %q is not two whole numbers", in, line), "pagerank", in, "--iterations=1")
		}
	})
}
