package compat_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCommandsAndFlagsOnlyGrow(t *testing.T) {
	var facts []string
	var walk func(command []string)
	walk = func(command []string) {
		// This is what a shell asks, to complete a word.
		for _, start := range []string{"", "--"} {
			for _, line := range lines(run(t, slices.Concat([]string{"__completeNoDesc"}, command, []string{start})...)) {
				if line == "help" || strings.HasPrefix(line, ":") {
					continue
				}
				longer := append(slices.Clip(command), line)
				if facts = append(facts, "vonk "+strings.Join(longer, " ")); !strings.HasPrefix(line, "-") {
					walk(longer)
				}
			}
		}
	}
	walk(nil)
	holdTo(t, "commands.txt", facts)
}

// Another test holds this page to the table in the code.
func TestSettingsOnlyGrow(t *testing.T) {
	_, table, _ := strings.Cut(string(must(os.ReadFile("../../docs/settings.md"))), "## All settings")
	var facts []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\| (.+?) \\|").FindAllStringSubmatch(table, -1) {
		facts = append(facts, row[1]+" "+row[2])
	}
	holdTo(t, "settings.txt", facts)
}

func TestRoutesAndTheirFieldsOnlyGrow(t *testing.T) {
	server := serveHistory(t)
	const pages, api = "/history/events-1.jsonl/", "/api/v1/applications/events-1.jsonl"
	var facts []string
	for _, route := range []string{
		"/", "/healthz", "/metrics", "/debug/pprof/", pages, pages + "job?id=0", pages + "stages", pages + "stage?id=0&attempt=0", pages + "task?id=0",
		pages + "timeline", pages + "executors", pages + "storage", pages + "pools", pages + "accumulators", pages + "settings",
		api, api + "/jobs", api + "/jobs/0", api + "/stages", api + "/stages/0", api + "/stages/0/0?details=true&withSummaries=true",
		api + "/stages/0/0/taskList", api + "/stages/0/0/taskSummary", api + "/executors", api + "/allexecutors", api + "/storage/rdd", api + "/environment",
	} {
		if body := get(t, server+route); strings.HasPrefix(route, api) {
			facts = append(facts, fieldsOf(strings.Replace(route, api, "/api/v1/applications/ID", 1)+" ", body)...)
		} else {
			facts = append(facts, strings.Replace(route, pages, "/history/ID/", 1))
		}
	}
	holdTo(t, "routes.txt", facts)
}

// fieldsOf lists the path and the type of each value in some JSON. Keys that are
// numbers, such as those of tasks, count as one.
func fieldsOf(path string, value json.RawMessage) (facts []string) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch first := bytes.TrimSpace(value)[0]; {
	case first == '{' && json.Unmarshal(value, &object) == nil:
		for key, inner := range object {
			facts = append(facts, fieldsOf(path+"."+regexp.MustCompile(`^\d+$`).ReplaceAllString(key, "N"), inner)...)
		}
	case first == '[' && json.Unmarshal(value, &array) == nil:
		for _, inner := range array {
			facts = append(facts, fieldsOf(path+"[]", inner)...)
		}
	default:
		facts = []string{path + " " + cmp.Or(map[byte]string{'"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[first], "number")}
	}
	return facts
}
