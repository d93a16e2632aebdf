package jobs_test

import (
	"strings"
	"testing"
)

// ids returns the first column of the rows that meet the conditions.
func (r runner) ids(in string, args ...string) string {
	r.Helper()
	var ids []string
	for _, line := range r.summary("convert", append(args, in, "--to=tsv")...)[1:] {
		id, _, _ := strings.Cut(line, "\t")
		ids = append(ids, id)
	}
	return strings.Join(ids, " ")
}

func (r runner) keeps(in string, wanted map[string]string, flags ...string) {
	r.Helper()
	for condition, want := range wanted {
		if got := r.ids(in, append(flags, "--where", condition)...); got != want {
			r.Errorf("%s on %s kept %q, want %q", condition, in, got, want)
		}
	}
}

const parts = `{"id":"a","n":9007199254740993,"x":0.1,"ok":true,"code":"007","in stock":1,"a>b":1}
{"id":"b","n":9007199254740992,"x":10.5,"ok":false,"code":"7","in stock":0,"a>b":2}
{"id":"c","n":-1,"x":9,"code":"it's, or not"}
`

func TestConvertKeepsTheSameRowsInEveryFormat(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		lines := r.named("a.jsonl", parts)
		for _, in := range []string{lines, r.converted(lines, "b.parquet"), r.converted(lines, "c.csv")} {
			r.keeps(in, map[string]string{
				"n=9007199254740993": "a", "N < 0": "c", "x==0.1": "a", "x>9": "b", "x<>9": "a b", "ok!=true": "b", "code='007'": "a", `code>="7"`: "b c",
				"id in a, c": "a c", "x IN (9,10.5)": "b c", "code in 'it''s, or not','7'": "b c", "in stock=1": "a", "a>b>1": "b", "id=z": "",
			})
			if got := r.ids(in, "--where=n>0", "--where=x>1"); got != "b" {
				r.Errorf("two conditions on %s kept %q", in, got)
			}
			r.fails(`no column "m", among "id, n, x`, "convert", in, "--to=csv", "--where=m=1")
		}
	})
}

func TestConvertTypesAValueByItsColumnOrElseByItsLook(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.keeps(r.named("a.jsonl", parts), map[string]string{"code=7": "b", "x='9'": "c"})
		r.keeps(r.named("a.csv", "id,code,day\na,007,2024-01-31\nb,7,2 Feb 2024\nc,10,\n"), map[string]string{
			"code=7": "a b", "code>9": "c", "code>'69'": "b", "day>2024-01-31": "b", "day<2024-01-31 00:01": "a",
		})
		r.keeps(r.named("a.csv", "id;price;day\na;1,5;01/02/2024\nb;NA;02/01/2024\n"), map[string]string{"price>1": "a", "day=2024-01-02": "b"},
			"--decimal=comma", "--dates=day-first", "--null=NA")

		nested := r.named("a.jsonl", `{"id":"a","device":{"os":"ios","width":900,"new":true}}`+"\n"+`{"id":"b","device":{"os":"7","width":1200}}`)
		r.keeps(nested, map[string]string{"device.width>=1000": "b", "Device.OS=ios": "a", "device.os='7'": "b", "device.new=true": "a"})
		r.fails("device.width", "convert", nested, "--to=csv", "--where=device.wide=1")
	})
}

func TestConvertRefusesAConditionThatIsLikelyASlip(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		in := r.named("a.jsonl", parts)
		for condition, why := range map[string]string{
			"n=many": "holds numbers", "ok=maybe": "true and false", "id=": "null matches nothing", "id!=null": "null matches nothing", "id=>a": "check the operator",
			"id='a": "the quotes", "id=a and n>1": "--where of its own", "n=99999999999999999999": "64 bits", "id in a,,b": "null matches nothing",
		} {
			r.fails(why, "convert", in, "--to=csv", "--where", condition)
		}
		for _, value := range []string{"1,000", "31/01/2024", "2024-1-31", "$5"} {
			r.fails("as 2024-01-31", "convert", r.named("a.csv", "id\nx\n"), "--to=csv", "--where=id>"+value)
		}
		r.fails("mixes kinds", "convert", r.named("a.csv", "id\nx\n"), "--to=csv", "--where=id in 1,x")
	})
	if _, _, err := parse(t, "convert", []string{"--where=price"}); err == nil {
		t.Error("a condition without an operator was taken")
	}
}

func TestConvertReadsFilesWithoutAHeaderOnlyOnRequest(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		numbers := r.named("part-0.csv", "1,fig,3\n2,pear,4\n", "part-1.csv", "3,plum,5\n")
		r.fails("--no-header", "convert", numbers, "--to=csv")
		r.expect(r.summary("convert", numbers, "--to=csv", "--no-header", "--where=_c0!=2"), "_c0,_c1,_c2", "1,fig,3", "3,plum,5")

		words := r.named("part-0.csv", "fig,red\npear,green\n", "part-1.csv", "plum,blue\n")
		r.fails("--no-header", "convert", words, "--to=csv")
		r.expect(r.summary("convert", words, "--to=csv", "--no-header"), "_c0,_c1", "fig,red", "pear,green", "plum,blue")
		r.expect(r.summary("convert", words, "--to=csv", "--header-line=1"), "fig,red,plum,blue", "pear,green,,")
	})
}

func TestConvertsErrorsNameFlagsAndNotOptionsOfGo(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		for _, c := range []struct{ name, text, flag, advice string }{
			{"a.csv", "id,note\n1,\"a 5\\\" nail\"\n", "", "--quoting backslash"},
			{"a.csv", "id,note\n1,\"a\" b\n", "", "--quoting none"},
			{"a.csv", "a,b;c\nx,y;z\n", "", "--separator"},
			{"a.csv", "a\nb\n", "--separator=x", "--separator"},
			{"a.csv", "a\nb\n", "--header-line=-1", "--header-line"},
			{"a.csv", "a,,c\nx,y,z\n", "", "--header-line"},
			{"a.csv", "# made by a logger, v2\nday,depth\n1,2.5\n", "", "--header-line"},
			{"a.csv", "a\x00,\x00b\x00\n\x00", "", "--encoding"},
			{"a.csv", "a\ncaf\xe9\n", "", "--encoding"},
			{"a.jsonl", "{\"a\":\"caf\xe9\"}", "", "--encoding"},
			{"a.jsonl", "{\x00}\x00", "--skip-bad", "--encoding"},
			{"a.csv", "a;b\n1,5;x\n", "--where=a>1", "--decimal comma"},
			{"a.csv", "a;b\n1,500;x\n", "--where=a>1", "--decimal point"},
			{"a.csv", "a\nNA\n", "--where=a>1", "--null"},
			{"a.csv", "a\nx\n", "--where=a>1", "in quotes"},
			{"a.csv", "a\n01/02/2024\n", "--where=a>2024-01-01", "--dates day-first"},
			{"a.csv", "a\n31/01/24\n", "--where=a>2024-01-01", "in quotes"},
			{"a.csv", "a\nsoon\n", "--where=a>2024-01-01", "in quotes"},
			{"a.csv", "a\n2024-01-31 10:00 CET\n", "--where=a>2024-01-01", "in quotes"},
		} {
			_, err := r.run("", "convert", append(strings.Fields(c.flag), r.named(c.name, c.text)))
			if err == nil || !strings.Contains(err.Error(), c.advice) {
				r.Errorf("%q: got %v, want advice with %s", c.text, err, c.advice)
			} else if strings.Contains(err.Error(), "csvfile.") || strings.Contains(err.Error(), "rdd.") || strings.Contains(err.Error(), "option") {
				r.Errorf("%q: %v speaks of Go", c.text, err)
			}
		}
	})
}
