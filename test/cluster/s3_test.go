package cluster_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/parquetfile"
	_ "github.com/vonk/vonk/rdd/s3"
)

func TestS3(t *testing.T) {
	s := newSandbox(t)
	server := s.s3()
	s = s.with(awsEnv...).with("AWS_ENDPOINT_URL=" + server.endpoint)
	for name, test := range map[string]func(sandbox, s3Server){
		"many objects and a killed executor": countsManyObjects,
		"formats in ranges":                  readsFormatsInRanges,
		"overwriting":                        overwritesOnlyOnSuccess,
		"a partitioned table":                loadsAPartitionedTable,
		"one of many days":                   readsOnlyTheDayThatIsAskedFor,
		"skipped pages":                      fetchesNoSkippedPages,
		"a quarantine":                       keepsBadRecordsOnce,
		"two writers":                        keepsWritersApart,
		"checkpoints":                        keepsCheckpoints,
		"mistakes":                           namesMistakes,
		"fallback storage":                   drainsToABucket,
		"resuming":                           resumesInABucket,
	} {
		t.Run(name, func(t *testing.T) {
			s.t = t
			test(s, server)
		})
	}
}

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%.2000s", diff)
	}
}

func localContext(t *testing.T, opts ...rdd.Option) *rdd.Context {
	sc := must(rdd.NewContext(append(opts, rdd.Master("local[2]"), rdd.Set("log.level", "disabled"))...))
	t.Cleanup(func() { check(t, sc.Stop()) })
	return sc
}

// One page of a listing has 1,000 keys.
func countsManyObjects(s sandbox, server s3Server) {
	const objects = 1100
	want := []string{fmt.Sprint("all\t", objects)}
	for i := range objects {
		server.put(s.t, fmt.Sprintf("many/%d/%d.txt", i%7, i), fmt.Sprintf("all\nonly%d\n", i))
		want = append(want, fmt.Sprintf("only%d\t1", i))
	}
	server.put(s.t, "many/_SUCCESS", "hidden")
	plan, log := filepath.Join(s.dir, "plan.yaml"), filepath.Join(s.dir, "events.jsonl")
	check(s.t, os.WriteFile(plan, []byte("- {on: TaskEnd, nth: 3, do: kill, target: executor/0}\n"), 0o600))
	job := s.start(vonk, "run", "wordcount", "s3a://data/many", "s3://data/counts", "--master=local-cluster[2,1,512]",
		"--conf=default.parallelism=12", "--conf=log.level=debug", "--faults", plan, "--event-log", log)
	job.succeeds()

	var got []string
	keys := server.keys(s.t, "counts/")
	for _, key := range keys {
		got = slices.AppendSeq(got, strings.FieldsFuncSeq(string(must(server.bucket.ReadAll(s.t.Context(), key))), func(r rune) bool { return r == '\n' }))
	}
	wantSame(s.t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	if keys[0] != "counts/_SUCCESS" || !strings.HasPrefix(keys[1], "counts/part-") {
		s.t.Errorf("the output is %v", keys)
	}
	events := string(must(os.ReadFile(log)))
	wantText(s.t, events, "ExecutorRemoved")
	if all := events + job.stderr(); strings.Contains(all, secretKey) || strings.Contains(all, accessKey) {
		s.t.Error("a credential was logged")
	}
}

type note struct {
	ID   int64
	Text string
}

// The files are too large to be fetched whole, or uploaded in one request.
func readsFormatsInRanges(s sandbox, server s3Server) {
	ctx, sc := s.t.Context(), localContext(s.t, rdd.Set("files.maxPartitionBytes", "1000000"))
	notes := rdd.Map(rdd.Range(sc, 0, 3000, 1), func(i int64) note { return note{i, strings.Repeat(fmt.Sprintf("%d,\"\n", i), 400)} })
	check(s.t, notes.Save(ctx, server.url("csv"), csvfile.Writer{}))
	check(s.t, notes.Save(ctx, server.url("parquet"), parquetfile.Writer{RowGroupBytes: 500_000}, rdd.Compress("none")))
	for _, read := range []rdd.RDD[note]{
		rdd.ReadFiles(sc, server.url("csv/part-*"), csvfile.Reader[note]{}),
		rdd.ReadFiles(sc, server.url("parquet"), parquetfile.Reader[note]{}),
	} {
		wantSame(s.t, must(read.Collect(ctx)), must(notes.Collect(ctx)))
	}
}

func overwritesOnlyOnSuccess(s sandbox, server s3Server) {
	const odd = "old data/é +%41&#.txt"
	server.put(s.t, odd, "fig\n")
	server.put(s.t, "old data too/a.txt", "pear\n")
	ctx, sc, dir := s.t.Context(), localContext(s.t), server.url("old data")
	loud := rdd.Map(rdd.TextFile(sc, dir), strings.ToUpper)
	wantText(s.t, fmt.Sprint(loud.SaveAsTextFile(ctx, dir)), "s3://data/old data", "exists")
	broken := rdd.Map(loud, func(string) string { panic("on purpose") })
	wantText(s.t, fmt.Sprint(broken.Save(ctx, dir, rdd.Text{}, rdd.Overwrite())), "on purpose")
	wantSame(s.t, server.keys(s.t, "old data/"), []string{odd})

	check(s.t, loud.Coalesce(1).Save(ctx, dir, rdd.Text{}, rdd.Overwrite(), rdd.Compress("gzip")))
	wantSame(s.t, server.keys(s.t, "old data/"), []string{"old data/_SUCCESS", "old data/part-00000.gz"})
	wantSame(s.t, must(rdd.TextFile(sc, dir, rdd.MorePaths(server.url("old data too"))).Collect(ctx)), []string{"FIG", "pear"})
}

// The values are those that a server or its driver could take for something else.
func loadsAPartitionedTable(s sandbox, server s3Server) {
	ctx, sc, dir := s.t.Context(), localContext(s.t), server.url("table")
	load := func(mode rdd.SaveOption, notes ...note) {
		check(s.t, rdd.Parallelize(sc, notes, 1).Save(ctx, dir, csvfile.Writer{NoHeader: true}, rdd.PartitionedBy("text"), mode))
	}
	load(rdd.Append(), note{1, ".."}, note{2, ""}, note{3, "a/b +é"}, note{4, "__0x41__"})
	load(rdd.Append(), note{5, ".."}, note{6, ""})
	load(rdd.ReplacePartitions(), note{7, ".."}, note{8, "a/b +é"})
	var got []string
	for _, file := range must(rdd.WholeTextFiles(sc, dir).Collect(ctx)) {
		got = append(got, strings.TrimPrefix(path.Dir(file.Key), "s3:/data/table/")+" "+strings.TrimSpace(file.Value))
	}
	wantSame(s.t, got, []string{"text=%5F_0x41__ 4", "text=.%2E 7", "text= 2", "text= 6", "text=a%2Fb +é 8"})
	wantSame(s.t, len(server.keys(s.t, "table/")), len(got)+1)
}

func keepsWritersApart(s sandbox, server s3Server) {
	ctx, dir := s.t.Context(), server.url("contested")
	var second error
	other := localContext(s.t)
	running, tried := make(chan struct{}), make(chan struct{})
	go func() {
		<-running
		second = rdd.Range(other, 5, 6, 1).Save(ctx, dir, rdd.Text{}, rdd.Append())
		close(tried)
	}()
	sc := localContext(s.t)
	first := rdd.Map(rdd.Range(sc, 0, 1, 1), func(n int64) int64 {
		close(running)
		<-tried
		return n
	})
	check(s.t, first.Save(ctx, dir, rdd.Text{}, rdd.Append()))
	wantText(s.t, fmt.Sprint(second), "another job is writing to it", fmt.Sprint("process ", os.Getpid()))
	wantSame(s.t, must(rdd.TextFile(sc, dir).Collect(ctx)), []string{"0"})
}

func keepsCheckpoints(s sandbox, server s3Server) {
	server.put(s.t, "source.txt", "a\nb\nc\n")
	ctx, sc := s.t.Context(), localContext(s.t)
	lines := rdd.TextFile(sc, server.url("source.txt")).Checkpoint(server.url("checkpoints"))
	must(lines.Count(ctx))
	check(s.t, server.bucket.Delete(ctx, "source.txt"))
	if wantSame(s.t, must(lines.Collect(ctx)), []string{"a", "b", "c"}); len(server.keys(s.t, "checkpoints/")) == 0 {
		s.t.Error("the bucket has no checkpoint")
	}
}

func namesMistakes(s sandbox, _ s3Server) {
	s.start(vonk, "run", "wordcount", "s3://data/nothing/*.txt").failsWith("s3://data/nothing/*.txt", "no such file")
	s.start(vonk, "run", "wordcount", "s3://nobucket/a").failsWith("s3://nobucket/a")
	s.with("AWS_SECRET_ACCESS_KEY=wrong").start(vonk, "run", "wordcount", "s3://data/").failsWith("s3://data", "SignatureDoesNotMatch")
	inURL := s.start(vonk, "run", "wordcount", "s3://"+accessKey+":"+secretKey+"@data/ready")
	if inURL.failsWith("AWS_ACCESS_KEY_ID"); strings.Contains(inURL.stderr(), secretKey) {
		s.t.Error("the error repeats the secret")
	}
}
