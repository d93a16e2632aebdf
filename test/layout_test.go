package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// imports calls visit with each import, within the module, of each file that is not a test. Both paths
// are from the module's root.
func imports(t *testing.T, visit func(file, imported string)) {
	const module = `"github.com/vonk/vonk/`
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"):
			return nil
		case !slices.Contains(folders, strings.Split(path, "/")[0]):
			t.Errorf("%s is outside the folders %v", path, folders)
		case strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.TrimSuffix(spec.Path.Value, `"`), module); ours {
				visit(path, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

var folders = []string{"test", "cmd", "rdd", "backend", "dagscheduler", "executor", "rpcenv", "actors"}

// Each order lists the folders in a parent, from the top down. Folders that share a level, with
// spaces between them, may not import each other.
func TestAFolderImportsOnlyThoseBelowIt(t *testing.T) {
	for parent, order := range map[string][]string{
		"": folders,
		"rdd/internal/": {
			"app filesource", "steps", "results", "planner", "adaptive", "replay", "lineage", "resume", "caching accumulators resources running", "readonly", "records",
		},
		"backend/internal/standalone/": {"inprocess", "master worker client", "registration statestore"},
		"backend/internal/":            {"simcluster kubernetes", "etcd", "standalone"},
	} {
		locate := func(path string) (folder string, level int) {
			inParent, ok := strings.CutPrefix(path, parent)
			folder, _, _ = strings.Cut(inParent, "/")
			return folder, slices.IndexFunc(order, func(names string) bool { return ok && slices.Contains(strings.Fields(names), folder) })
		}
		seen := map[string]bool{}
		imports(t, func(file, imported string) {
			from, fromLevel := locate(file)
			to, toLevel := locate(imported)
			seen[from], seen[to] = seen[from] || fromLevel >= 0, seen[to] || toLevel >= 0
			if fromLevel >= 0 && toLevel >= 0 && from != to && toLevel <= fromLevel {
				t.Errorf("%s imports %s, which is not below it", file, imported)
			}
		})
		for _, folder := range strings.Fields(strings.Join(order, " ")) {
			if !seen[folder] {
				t.Errorf("there is no package in %s%s", parent, folder)
			}
		}
	}
}

func TestNoSchedulerImportsTheMonitoring(t *testing.T) {
	schedulers := regexp.MustCompile(`^(dagscheduler|backend/internal/(taskscheduler|standalone/(master|client)))/|^backend/\w+\.go|^rdd/internal/accumulators/`)
	checked := 0
	imports(t, func(file, imported string) {
		if !schedulers.MatchString(file) {
			return
		}
		if checked++; strings.HasPrefix(imported, "backend/internal/monitor/") || strings.HasPrefix(imported, "backend/ui") {
			t.Errorf("%s imports %s", file, imported)
		}
	})
	if checked == 0 {
		t.Fatal("no import was checked")
	}
}

func TestALargeDependencyIsLinkedOnlyOnRequest(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.Deps}}", "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for dependency, want := range map[string][]string{
		"go.etcd.io/":              {"backend/daemon", "backend/internal/etcd", "cmd/vonk"},
		"k8s.io/":                  {"backend/daemon", "backend/internal/kubernetes", "cmd/vonk"},
		"github.com/aws/":          {"cmd/vonk", "rdd/s3"},
		"gocloud.dev/":             {"cmd/vonk", "rdd/blobstore", "rdd/internal/objects", "rdd/s3"},
		"github.com/axiomhq/":      {"rdd/approx"},
		"github.com/DataDog/":      {"rdd/approx"},
		"github.com/jackc/":        nil,
		"github.com/goccy/go-json": {"cmd/jobs", "cmd/vonk", "rdd/jsonfile", "test/yardstick/tables/vonk"},
		"github.com/parquet-go/":   {"cmd/jobs", "cmd/vonk", "rdd/parquetfile", "rdd/parquetfile/internal/column", "test/yardstick/tables/vonk"},
	} {
		var linking []string
		for line := range strings.Lines(string(listing)) {
			if path, deps, _ := strings.Cut(line, " "); strings.Contains(deps, dependency) {
				linking = append(linking, strings.TrimPrefix(path, "github.com/vonk/vonk/"))
			}
		}
		if !slices.Equal(linking, want) {
			t.Errorf("%s is linked by %v, want only %v", dependency, linking, want)
		}
	}
}

// Each further group would add to the time that every command takes to start.
func TestTheCommandLinksOneGroupOfTheKubernetesAPI(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", "../cmd/vonk").Output()
	if err != nil {
		t.Fatal(err)
	}
	groups := slices.DeleteFunc(strings.Fields(string(listing)), func(path string) bool { return !strings.HasPrefix(path, "k8s.io/api/") })
	if want := []string{"k8s.io/api/core/v1"}; !slices.Equal(groups, want) {
		t.Errorf("it links %v, want only %v", groups, want)
	}
}
