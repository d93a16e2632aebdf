//go:build soak

package cluster_test

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// gauge follows what one process holds.
type gauge struct {
	name string
	pid  func() int
	// pages is the URL that its profiles are under.
	pages func() string
	// folder is where it keeps files, if anywhere of its own.
	folder   string
	readings map[string][]int
}

type gauges []*gauge

// slack is how much a figure may grow, beside a tenth of itself.
var slack = map[string]int{"goroutines": 5, "open files": 4, "heap KiB": 1 << 10, "resident KiB": 8 << 10, "disk KiB": 2 << 10}

// noAllocationSamples keeps the heap profile short. A profile lists each stack that has ever been sampled, and so
// takes more and more memory to print, which would count as the growth of the process.
const noAllocationSamples = "GODEBUG=memprofilerate=0"

func (all gauges) read() {
	for _, g := range all {
		if g.readings == nil {
			g.readings = map[string][]int{}
		}
		proc := fmt.Sprint("/proc/", g.pid())
		for figure, value := range map[string]int{
			"goroutines":   numberIn(fetch(g.pages()+"/debug/pprof/goroutine?debug=1"), `total (\d+)`),
			"heap KiB":     numberIn(fetch(g.pages()+"/debug/pprof/heap?debug=1&gc=1"), `HeapAlloc = (\d+)`) >> 10,
			"resident KiB": numberIn(must(os.ReadFile(proc+"/status")), `RssAnon:\s+(\d+)`),
			"open files":   len(must(os.ReadDir(proc + "/fd"))),
			"disk KiB":     int(sizeOf(g.folder) >> 10),
		} {
			g.readings[figure] = append(g.readings[figure], value)
		}
	}
}

// mustBeFlat compares the medians of the first and the last quarter of the readings. For the disk it compares
// the least readings, since running jobs have files that come and go.
func (all gauges) mustBeFlat(t *testing.T) {
	median := func(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for _, g := range all {
		for _, figure := range slices.Sorted(maps.Keys(g.readings)) {
			values := g.readings[figure]
			quarter := max(len(values)/4, 1)
			early, late := median(values[:quarter]), median(values[len(values)-quarter:])
			if figure == "disk KiB" {
				early, late = slices.Min(values[:quarter]), slices.Min(values[len(values)-quarter:])
			}
			if t.Logf("%-8s %-12s %7d -> %7d", g.name, figure, early, late); late > early+early/10+slack[figure] {
				t.Errorf("the %s grows in %s: %v", g.name, figure, values)
			}
		}
	}
}

func fetch(url string) []byte {
	response := must(http.Get(url)) //nolint:bodyclose // it is, on the next line
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func numberIn(text []byte, pattern string) int {
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		panic(fmt.Sprintf("no %s in %.200s", pattern, text))
	}
	return must(strconv.Atoi(string(found[1])))
}

// programSize tells the soak's programs, which are larger, from its other files, which are smaller.
const programSize = 16 << 20

// sizeOf counts whole blocks, so that empty files and folders show too. It leaves out the copies of programs in
// scratch folders, whose sizes would hide any growth.
// The soak ends by checking that no such folder is left.
func sizeOf(folder string) (size int64) {
	_ = filepath.Walk(folder, func(path string, info fs.FileInfo, gone error) error { // files come and go meanwhile
		if gone == nil && (info.Size() < programSize || !strings.Contains(path, "vonk-scratch-")) {
			size += max(info.Size(), 4<<10)
		}
		return nil
	})
	return size
}
