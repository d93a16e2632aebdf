package jobs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// named writes files, given as names and texts, and returns their folder.
func (r runner) named(files ...string) string {
	r.Helper()
	dir := r.TempDir()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(dir, files[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[1]), 0o600)); err != nil {
			r.Fatal(err)
		}
	}
	return dir
}

func (r runner) converted(in, name string, flags ...string) string {
	r.Helper()
	out := filepath.Join(r.TempDir(), name)
	if _, err := r.run(out, "convert", append(flags, in)); err != nil {
		r.Fatal(err)
	}
	return out
}

func TestConvertKeepsEveryCellThroughEveryFormat(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.named("a.CSV", "Stock\n\nid;note\r\n007;\"two\nlines, \"\"quoted\"\"\"\r\n8;\r\n9;\"\"\r\n")
		for _, name := range []string{"b.parquet", "c.jsonl", "d.tsv", "e.parquet", "f.csv"} {
			in = r.converted(in, name, "--compress=gzip")
			r.expect(r.summary("convert", in), `{"id":"007","note":"two\nlines, \"quoted\""}`, `{"id":"8","note":null}`, `{"id":"9","note":""}`)
		}
	})
}

func TestConvertTakesTheColumnsOfAllFilesAndKeepsTheirKinds(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.named("a.json", `{"id":9007199254740993,"ok":true}`, "b.ndjson", `{"tags":["x"],"id":2,"rate":0.5}`)
		r.expect(r.summary("convert", r.converted(in, "out", "--to=parquet")),
			`{"id":9007199254740993,"ok":true,"tags":null,"rate":null}`, `{"id":2,"ok":null,"tags":["x"],"rate":0.5}`)
		r.expect(r.summary("convert", in, "--to=csv"), "id,ok,tags,rate", "9007199254740993,true,,", `2,,"[""x""]",0.5`)
	})
}

func TestConvertNamesABadRecordOrCountsIt(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.named("a.jsonl", "{\"id\":1}\n{\"id\":}\n{\"id\":3}\n")
		r.fails("a.jsonl:2", "convert", in, "--to=csv")
		out := filepath.Join(r.TempDir(), "out.csv")
		if summary, err := r.run(out, "convert", []string{in, "--skip-bad"}); err != nil || summary != "skipped\t1\n" {
			r.Fatalf("printed %q and returned %v", summary, err)
		}
		r.expect(r.summary("convert", out, "--to=tsv"), "id", "1", "3")
	})
}

func TestConvertAsksWhatNamesDoNotSay(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.fails("--from", "convert", r.file("a,b\n1,2\n"), "--to=csv")
		r.fails("different formats", "convert", r.named("a.csv", "a\n1\n", "b.jsonl", "{}"), "--to=csv")
		r.fails("no columns", "convert", r.named("a.jsonl", "{}"), "--to=csv")
		if _, err := r.run(filepath.Join(r.TempDir(), "out"), "convert", []string{r.named("a.csv", "a\n1\n")}); err == nil || !strings.Contains(err.Error(), "--to") {
			r.Errorf("got %v, want a request for --to", err)
		}
	})
}

func TestConvertPassesOnItsOptions(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.file("a:b\ncaf\xe9:sum\n\"x\\\"y\":=1+1\n")
		r.expect(r.summary("convert", in, "--from=csv", "--to=csv", "--separator=:", "--header-line=2", "--quoting=backslash", "--encoding=latin1", "--escape-formulas"),
			"café,sum", `"x""y",'=1+1`)
	})
}

func TestConvertTakesColumnsFromFoldersAndListsOnlyThoseThatMeetWhere(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.named("month=02/notes.txt", "of no format", "month=03/zone=north/a.jsonl", `{"id":1}`+"\n"+`{"id":2}`, "month=10/zone=south/a.jsonl", `{"id":3}`)
		r.expect(r.summary("convert", in, "--to=csv", "--where=month>=3", "--where=id!=2"), "id,month,zone", "1,03,north", "3,10,south")
		r.expect(r.summary("convert", in, "--where=month=10", "--file-column=file"),
			`{"id":3,"month":10,"zone":"south","file":"`+in+`/month=10/zone=south/a.jsonl"}`)
		r.fails("no folder that meets --where", "convert", in, "--where=month=11")
		r.fails("--no-header", "convert", r.named("a=1/b=1/c.csv", "fig\nlime\n", "a=1/b=2/c.csv", "pear\nplum\n"), "--to=csv")
	})
}

func TestConvertSetsBadRecordsAndDamagedFilesAside(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in, aside, out := r.named("a.jsonl", "{\"id\":1}\n{\"id\":}\n", "b.jsonl.gz", "not packed"), r.TempDir(), filepath.Join(r.TempDir(), "out.csv")
		if summary, err := r.run(out, "convert", []string{in, "--quarantine", aside, "--skip-damaged"}); err != nil || summary != "skipped\t1\ndamaged files\t1\n" {
			r.Fatalf("printed %q and returned %v", summary, err)
		}
		r.expect(r.summary("convert", out, "--to=csv"), "id", "1")
		kept := strings.Join(r.summary("convert", aside), "\n")
		if strings.Count(kept, "\n") != 1 || !strings.Contains(kept, `"text":"{\"id\":}"`) || !strings.Contains(kept, `"whole_file":true`) {
			r.Errorf("the quarantine has %s", kept)
		}
	})
}

func TestConvertWritesAPartitionedTableAndAddsToIt(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		for _, name := range []string{"table.parquet", "table.csv", "table.jsonl"} {
			table := r.converted(r.named("a.csv", "item,zone\nfig,north\npear,south\n"), name, "--partition-by=zone")
			add := func(rows string, flags ...string) error {
				_, err := r.run(table, "convert", append(flags, r.named("b.csv", "item,zone\n"+rows)))
				return err
			}
			if err := errors.Join(add("plum,west\n", "--partition-by=zone", "--append"), add("lime,north\n", "--partition-by=zone", "--replace-partitions")); err != nil {
				r.Fatal(err)
			}
			if _, err := r.run(table, "convert", []string{"--partition-by=zone", "--replace-partitions", r.named("empty-night.jsonl", "")}); err != nil {
				r.Errorf("a night with no rows: %v", err)
			}
			for flags, why := range map[string]string{"--append --overwrite": "only one of --", "--replace-partitions": "needs --partition-by", "--partition-by=size --append": "size"} {
				if err := add("kiwi,east\n", strings.Fields(flags)...); err == nil || !strings.Contains(err.Error(), why) {
					r.Errorf("%s: got %v, want an error with %q", flags, err, why)
				}
			}
			r.expect(r.summary("convert", table, "--to=csv"), "item,zone", "lime,north", "pear,south", "plum,west")
		}
	})
}
