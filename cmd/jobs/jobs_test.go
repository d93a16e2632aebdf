package jobs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/cmd/jobs"
	"github.com/vonk/vonk/rdd"
)

// runner runs bundled jobs as "vonk run" does.
type runner struct {
	*testing.T
	sc *rdd.Context
}

// onEveryMaster holds each way of running to the same answers. The masters differ
// in cores, so they also divide the input differently.
func onEveryMaster(t *testing.T, test func(r runner)) {
	for _, master := range []string{"local[1]", "local[2]", "sim[3,2]"} {
		t.Run(master, func(t *testing.T) {
			sc, err := rdd.NewContext(rdd.Master(master), rdd.Set("log.level", "disabled"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				if err := sc.Stop(); err != nil {
					t.Error(err)
				}
			})
			test(runner{t, sc})
		})
	}
}

func parse(t *testing.T, name string, args []string) (body jobs.Body, inputs []string, err error) {
	t.Helper()
	i := slices.IndexFunc(jobs.All, func(job jobs.Job) bool { return job.Name == name })
	if i < 0 {
		t.Fatalf("no job is named %q", name)
	}
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	body = jobs.All[i].Flags(flags)
	err = flags.Parse(args)
	return body, flags.Args(), err
}

func (r runner) run(out, name string, args []string) (string, error) {
	r.Helper()
	body, inputs, err := parse(r.T, name, args)
	if err != nil {
		r.Fatal(err)
	}
	var summary strings.Builder
	err = body(r.Context(), r.sc, inputs, jobs.Output{Dir: out, Summary: &summary})
	return summary.String(), err
}

// file writes an input, and returns its path.
func (r runner) file(text string) string {
	r.Helper()
	path := filepath.Join(r.TempDir(), "input.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
	return path
}

// summary returns the lines that a job prints without OUT.
func (r runner) summary(name string, args ...string) []string {
	r.Helper()
	summary, err := r.run("", name, args)
	if err != nil {
		r.Fatal(err)
	}
	return lines(summary)
}

// saved returns the lines of the parts of OUT, in name order.
func (r runner) saved(name string, args ...string) []string {
	r.Helper()
	out := filepath.Join(r.TempDir(), "out")
	if summary, err := r.run(out, name, args); err != nil || summary != "" {
		r.Fatalf("with OUT, %s printed %q and returned %v", name, summary, err)
	}
	files, err := os.ReadDir(out)
	if err != nil || len(files) == 0 || files[0].Name() != "_SUCCESS" {
		r.Fatalf("OUT holds %v, without _SUCCESS: %v", files, err)
	}
	var all []string
	for _, part := range files[1:] {
		text, err := os.ReadFile(filepath.Join(out, part.Name()))
		if err != nil {
			r.Fatal(err)
		}
		all = append(all, lines(string(text))...)
	}
	return all
}

// fails checks that a job says why, with and without OUT, and gives no results.
func (r runner) fails(why, name string, args ...string) {
	r.Helper()
	folder := filepath.Join(r.TempDir(), "out")
	for _, out := range []string{"", folder} {
		if summary, err := r.run(out, name, args); err == nil || !strings.Contains(err.Error(), why) || summary != "" {
			r.Errorf("%s printed %q and returned %v, want only an error with %q", name, summary, err, why)
		}
	}
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		r.Errorf("%s failed and left OUT behind: %v", name, err)
	}
}

func (r runner) expect(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("got  %q\nwant %q", got, want)
	}
}

func (r runner) number(text string) float64 {
	r.Helper()
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		r.Fatal(err)
	}
	return x
}

func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		all = append(all, strings.TrimSuffix(line, "\n"))
	}
	return all
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func TestMissingInputIsNamed(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		missing := filepath.Join(r.TempDir(), "missing.txt")
		for _, job := range jobs.All {
			if len(job.Inputs) > 0 {
				r.fails(missing, job.Name, slices.Repeat([]string{missing}, len(job.Inputs))...)
			}
		}
	})
}

func TestFlagsRefuseWhatIsNoCount(t *testing.T) {
	for _, args := range [][]string{
		{"pagerank", "--iterations=-1"}, {"pagerank", "--iterations=ten"}, {"kmeans", "--iterations=-1"},
		{"kmeans", "--k=0"}, {"kmeans", "--k=2.5"}, {"pi", "--tasks=0"}, {"pi", "--samples=0"},
	} {
		if _, _, err := parse(t, args[0], args[1:]); err == nil || !strings.Contains(err.Error(), "use a whole number") {
			t.Errorf("%v: got %v, want a request for a whole number", args, err)
		}
	}
}

func TestWindowsTextGivesTheSameAnswers(t *testing.T) {
	const text = "1\t2\n2\t3\n3\t1\n1\t3\n"
	onEveryMaster(t, func(r runner) {
		plain, windows := r.file(text), r.file("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
		for name, more := range map[string][]string{
			"wordcount": nil, "sort": nil, "join": {plain}, "pagerank": {"--iterations=1"}, "kmeans": {"--k=2", "--iterations=1"},
		} {
			want := sorted(r.saved(name, append([]string{plain}, more...)...))
			r.expect(sorted(r.saved(name, append([]string{windows}, more...)...)), want...)
		}
	})
}
