package fault_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/actors/fault"
)

var sample = fault.Plan{
	{On: "StageCompleted", Nth: 1, Do: fault.Kill, Target: "executor/0"},
	{At: 2 * time.Second, Do: fault.Partition, Target: "worker/1", For: 30 * time.Second},
	{On: "StatusUpdate", Where: map[string]string{"stage": "1", "partition": "3"}, Do: fault.Drop, Probability: 0.1},
}

func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func load(t *testing.T, text string) (fault.Plan, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("plan.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return fault.Load("plan.yaml")
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestAPlanReadsTheSameHoweverItWasSaved(t *testing.T) {
	list := fixture(t, "list.yaml")
	for name, text := range map[string]string{
		"list":            list,
		"version 1":       fixture(t, "version1.yaml"),
		"printed":         sample.String(),
		"byte order mark": "\ufeff" + list,
		"UTF-16LE":        utf16(list, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(list, unicode.BigEndian, unicode.UseBOM),
		"CRLF":            strings.ReplaceAll(list, "\n", "\r\n"),
		"Latin-1 comment": "# caf\xe9\n" + list,
		"empty documents": "---\n---\n" + list + "---\n# no more\n",
		"tab after colon": strings.ReplaceAll(list, ": ", ":\t"),
		"percent":         strings.Replace(list, "0.1", "10%", 1),
		"spaced unit":     strings.Replace(list, "30s", "30 s", 1),
		"letter case":     strings.NewReplacer("do: kill", "Do: KILL", "executor/", "Executor/", "stage:", "Stage:", "2s", "2S").Replace(list),
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := load(t, text)
			if diff := cmp.Diff(sample, plan); err != nil || diff != "" {
				t.Fatalf("%v\n%s", err, diff)
			}
		})
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	const kill = "- do: kill\n  target: master\n"
	for text, want := range map[string]string{
		"":                                        "1: there are no rules",
		"# nothing\n":                             "1: there are no rules",
		"hello":                                   "1: a plan is a list",
		"do: kill\n":                              `1: unknown key "do"`,
		"version: 1\n":                            "1: the plan has no key named rules",
		"colour: red\nversion: 2\n":               "2: the plan is of version 2, and this Vonk reads up to version 1",
		"version: one\nrules: []":                 "1: version must be a whole number",
		kill + "---\n" + kill:                     "3: a second YAML document",
		"- do: kill\n\ttarget: master":            "2: YAML is indented with spaces",
		kill + "- [":                              "3: not valid YAML",
		"- do:\u00a0kill\n  target: master":       "1: this line has a no-break space",
		"```yaml\n" + kill + "```":                "1: this line is a Markdown fence",
		"- do:kill":                               "1: a rule is made of fields",
		kill + "  DO: pause":                      "3: DO is given twice, first on line 1",
		kill + "  tagret: x":                      `3: unknown field "tagret"; choose from on, where,`,
		kill + "  at: 2":                          `3: at cannot be "2": it needs a unit, such as 2s or 2ms`,
		kill + "  at: soon":                       `3: at cannot be "soon": use a duration`,
		kill + "  at: -1s":                        "3: at must lie between",
		kill + "  at:":                            "3: at takes one value",
		kill + "  at: 0s\n  on: X":                "3: a rule has one trigger",
		kill + "  for: 0s":                        "3: with for: 0s the rule would do nothing",
		kill + "  nth: 0":                         `3: nth cannot be "0"`,
		kill + "  nth: 1":                         "3: nth counts the matches of on",
		kill + "  stage: 1":                       "3: a filter narrows on",
		kill + "  where: 1":                       "3: where takes up to",
		kill + "  stage: [1, 2]":                  "3: the filter stage takes one value",
		kill + "  by: 1s":                         "3: by is the length of a delay",
		kill + "  after: 0":                       `3: after cannot be "0": use a number of records from 1, or last`,
		"- {do: drop, after: last}":               "1: after belongs to fail-task and kill",
		"- {do: cut-io}":                          "1: cut-io needs on",
		kill + "  factor: 2":                      "3: factor belongs to slow",
		kill + "  probability: 0.5":               "3: this kill has only one chance",
		"- {do: drop, probability: 0}":            "1: with probability: 0 the rule would do nothing",
		"- {do: drop, probability: 10}":           "1: probability is at most 1",
		"- {do: drop, probability: NaN}":          "1: probability is at most 1",
		"- do: drop\n  probability: 0,1":          `2: probability cannot be "0,1"`,
		"- target: master":                        "1: the rule has no do",
		"- at: 1s\n  do: kil":                     `2: unknown fault "kil"; choose from kill, pause,`,
		"- do: kill":                              "1: kill needs a target",
		"- do: kill\n  target: executor":          `2: unknown target "executor"; choose from driver,`,
		"- {do: kill, target: sender}":            "1: sender refers to the message in on",
		"- {do: slow, factor: 1, target: master}": "1: factor must be more than 1",
		"- {do: lose-cache, target: executor/0, for: 1s}":    "1: lose-cache is over at once",
		"- {do: kill, target: executor/0, for: 1s}":          "1: for starts a killed master or worker again",
		"- {on: X, do: drop, stage: 1, where: {Stage: 2}}":   "1: the filter Stage is given twice",
		strings.Repeat("# padding\n", 200_000):               "1: this is over 1 MiB",
		utf16(kill, unicode.LittleEndian, unicode.IgnoreBOM): "1: this is not text, or is UTF-16 without a byte order mark",
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := load(t, text); err == nil || !strings.HasPrefix(err.Error(), "plan.yaml:"+want) {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestAMistakeInGoNamesTheRule(t *testing.T) {
	err := fault.Plan{sample[0], {Do: "explode"}}.Check()
	if err == nil || !strings.HasPrefix(err.Error(), `rule 1: unknown fault "explode"`) {
		t.Fatalf("got %v", err)
	}
}

func FuzzWhatParsesPrintsAndParsesBack(f *testing.F) {
	f.Add(fixture(f, "list.yaml"))
	f.Add(fixture(f, "version1.yaml"))
	f.Add("[]")
	f.Add(`[&a {on: "a: b", where: {"x y": "null", z: ""}, do: delay, by: 1us, probability: 1e-7}, *a, {do: slow, factor: 2.5, target: "node/É #"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := fault.Parse([]byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("no line in: %v", err)
			}
			return
		}
		again, err := fault.Parse([]byte(plan.String()))
		if diff := cmp.Diff(plan, again); err != nil || diff != "" {
			t.Fatalf("%s%v\n%s", plan, err, diff)
		}
	})
}
