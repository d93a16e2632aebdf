package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAFolderImportsOnlyThoseBelowIt(t *testing.T) {
	const module = `"github.com/vonk/vonk/`
	layers := []string{"test", "cmd", "rdd", "backend", "dagscheduler", "executor", "rpcenv", "actors"}
	layerOf := func(path string) int { return slices.Index(layers, strings.Split(path, "/")[0]) }
	checked := 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"):
			return nil
		case layerOf(path) < 0:
			t.Errorf("%s is outside the folders %v", path, layers)
		case strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.TrimSuffix(spec.Path.Value, `"`), module); ours {
				if checked++; layerOf(imported) < layerOf(path) {
					t.Errorf("%s imports %s, which is above it", path, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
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
