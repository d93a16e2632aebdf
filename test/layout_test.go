package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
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
