package jobs_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestKMeansMovesEachCentreToTheMeanOfItsPoints(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("0 0\n2\t-2\n\n 10 -10 \n1.2e1  -12.0\n")
		r.expect(r.saved("kmeans", in, "--k=2", "--iterations=0"), "0\t0 0", "1\t2 -2")
		r.expect(r.saved("kmeans", in, "--k=2", "--iterations=1"), "0\t0 0", "1\t8 -8")
		r.expect(r.saved("kmeans", in, "--k=2", "--iterations=2"), "0\t1 -1", "1\t11 -11")
		r.expect(r.summary("kmeans", in, "--k=2"), "0\t1 -1", "1\t11 -11")
	})
}

func TestKMeansGivesATieToTheFirstCentreAndLeavesAnEmptyOne(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("1\n1\n7\n")
		r.expect(r.summary("kmeans", in, "--k=2", "--iterations=1"), "0\t3", "1\t1")
		r.expect(r.summary("kmeans", in, "--k=2", "--iterations=2"), "0\t7", "1\t1")
	})
}

func TestKMeansFindsEightClustersByDefault(t *testing.T) {
	var text strings.Builder
	var want []string
	for i := range 8 * 25 {
		cluster, member := i%8, i/8
		fmt.Fprintln(&text, 100*cluster+member%5, member/5, -cluster)
	}
	for cluster := range 8 {
		want = append(want, fmt.Sprintf("%d\t%d 2 %d", cluster, 100*cluster+2, -cluster))
	}
	onEveryMaster(t, func(r runner) { r.expect(r.saved("kmeans", r.file(text.String())), want...) })
}

func TestKMeansNeedsAPointForEachCluster(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.fails("has no points", "kmeans", r.file("\n\n"))
		r.fails("has 2 points, fewer than the 3 clusters", "kmeans", r.file("1\n2\n"), "--k=3")
	})
}

func TestKMeansNamesALineThatIsNoPoint(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		for line, why := range map[string]string{
			"x y":          `"x" is not a number`,
			"1,5 2,5":      `"1,5" is not a number`,
			"1\u00a0200.5": `"1\u00a0200.5" is not a number`,
			"1 NaN":        `"NaN" is not a number`,
			"1e999 1":      `"1e999" is not a number`,
			"1":            "the point has 1 number",
			"1 2 3":        "the point has 3 numbers, and the first point has 2",
		} {
			in := r.file(strings.Repeat("1 2\n", 30) + line + "\n3 4\n")
			r.fails(in+":31: "+why, "kmeans", in, "--k=2")
		}
	})
}
