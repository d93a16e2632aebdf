package output_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	_ "gocloud.dev/blob/memblob"

	"github.com/vonk/vonk/executor/task"
	_ "github.com/vonk/vonk/rdd/blobstore"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// place is an output folder, alone in its parent.
type place struct {
	store.Path
	store store.Store
}

// inEachStore runs a test on the disk and in a bucket, where the waits for a lease take no real time.
func inEachStore(t *testing.T, test func(t *testing.T, newPlace func(files map[string]string) place)) {
	for _, kind := range []string{"disk", "bucket"} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				test(t, func(files map[string]string) place {
					parent := store.Path{Bucket: "mem://" + rand.Text(), Name: "tables"}
					if kind == "disk" {
						parent = store.Path{Name: dir}.Join(rand.Text())
						must(0, os.Mkdir(parent.Name, 0o700))
					}
					p := place{parent.Join("out"), must(store.For(t.Context(), parent))}
					p.fill(files)
					return p
				})
			})
		})
	}
}

func (p place) fill(files map[string]string) {
	for name, text := range files {
		must(0, p.store.MakeFolder(p.Join(name).Folder()))
		w := must(p.store.Create(context.Background(), p.Join(name)))
		must(io.WriteString(w, text))
		must(0, w.Close())
	}
}

func (p place) textOf(f store.File) string {
	file := must(p.store.Open(context.Background(), f, store.Access{}))
	defer file.Close()
	return string(must(io.ReadAll(file.From(0))))
}

// everything returns the text of each file, hidden or not. An empty folder has the text "/".
func (p place) everything() map[string]string {
	texts := map[string]string{}
	for folders := []store.Path{p.Path}; len(folders) > 0; folders = folders[1:] {
		contents, err := p.store.Contents(context.Background(), folders[0])
		if err == nil && len(contents) == 0 && p.Bucket == "" {
			texts[folders[0].Within(p.Path)] = "/"
		}
		for _, f := range contents {
			if f.IsFolder {
				folders = append(folders, f.Path)
			} else if f.Path != p.Join(store.Locked) {
				texts[f.Path.Within(p.Path)] = p.textOf(f)
			} else {
				texts[store.Locked] = "" // its text may change at any moment
			}
		}
	}
	return texts
}

const refusal = "a refusal"

// read returns the texts that a reader gets by a path within the parent, sorted.
func (p place) read(path string) string {
	files, err := store.List(context.Background(), p.Folder().Join(path).URL())
	switch {
	case err != nil && strings.Contains(err.Error(), "run it again"):
		return refusal
	case errors.Is(err, fs.ErrNotExist) && path != "out":
		return "" // as for a path that matches only hidden names
	case err != nil:
		return strings.ReplaceAll(err.Error(), p.String(), "")
	}
	var texts []string
	for _, f := range files {
		texts = append(texts, p.textOf(f))
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

// job saves a part in each of some folders. A part's text is "new" and its number.
type job struct {
	mode    output.Mode
	depth   int
	folders []string
}

func (j job) options(p place) output.Options {
	o := output.Options{Path: p.Path, Mode: j.mode}
	if j.folders[0] != "" {
		o.Table = output.Table{PartitionColumns: []format.Column{{Name: "day", Kind: format.Int}, {Name: "k", Kind: format.String}}, ReplaceDepth: j.depth}
	}
	return o
}

func (j job) write(ctx context.Context, f *output.Folder) ([][]output.Part, error) {
	var parts [][]output.Part
	for i, folder := range j.folders {
		part, err := writePart(ctx, f, output.Part{Task: task.ID(i), Folder: folder}, "new"+string(rune('0'+i)))
		if err != nil {
			return nil, errors.Join(err, f.Discard(ctx))
		}
		parts = append(parts, []output.Part{part})
	}
	return parts, nil
}

func (j job) run(ctx context.Context, p place) error {
	f, err := begin(ctx, j.options(p))
	if err != nil {
		return err
	}
	parts, err := j.write(ctx, f)
	if err != nil {
		return err
	}
	return f.Publish(ctx, parts)
}

// runOn runs the job on a store that has a fault, and ends its process.
func (j job) runOn(ctx context.Context, p place, s *faulty) error {
	s.Store = p.store
	defer s.die()
	return j.run(output.WithStore(ctx, s), p)
}
