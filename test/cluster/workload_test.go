//go:build kills || soak

package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// bundledJobs writes some megabytes of input, and returns the arguments of a job of each kind.
func (s sandbox) bundledJobs(random *rand.Rand) [][]string {
	input := func(name string, lines int, line func() string) string {
		var text strings.Builder
		for range lines {
			fmt.Fprintln(&text, line())
		}
		check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text.String()), 0o600))
		return filepath.Join(s.dir, name)
	}
	keyed := func() string { return fmt.Sprintf("k%d\tv%d", random.IntN(200_000), random.Int()) }
	left, right := input("left", 200_000, keyed), input("right", 100_000, keyed)
	edges := input("edges", 50_000, func() string { return fmt.Sprint(random.IntN(10_000), " ", random.IntN(10_000)) })
	points := input("points", 50_000, func() string { return fmt.Sprint(random.Float64(), " ", random.Float64()) })
	return [][]string{{"wordcount", left}, {"sort", left}, {"join", left, right}, {"pagerank", "--iterations=3", edges}, {"kmeans", "--iterations=3", points}}
}

// readOutput returns the name and the content of each file in a folder. It leaves out the content of
// _SUCCESS, which names the attempts of a restarted driver.
func readOutput(dir string) (output string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		if output += filepath.Base(path) + "\n"; filepath.Base(path) != "_SUCCESS" {
			output += string(must(os.ReadFile(path)))
		}
	}
	return output
}
