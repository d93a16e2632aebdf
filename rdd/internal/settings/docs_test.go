package settings_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/settings"
)

var update = flag.Bool("update", false, "rewrite the table in docs/settings.md")

func TestTheDocsListEverySetting(t *testing.T) {
	const path, header = "../../../docs/settings.md", "| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), header)
	want := prose + header
	for _, e := range settings.Table {
		if e.Default != "" {
			e.Default = "`" + e.Default + "`"
		}
		want += fmt.Sprintf("| `%s` | %s | %s | %s |\n", e.Key, e.Type, e.Default, e.Description)
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/settings.md is out of date: run go test ./rdd/internal/settings -update")
	}
}
