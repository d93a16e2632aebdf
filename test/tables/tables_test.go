// Package tables tries the reading of whole tables, in every format, as a program would.
package tables

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/jsonfile"
	"github.com/vonk/vonk/rdd/parquetfile"
)

func TestMain(m *testing.M) {
	rdd.Init()
	os.Exit(m.Run())
}

var writers = map[string]format.Writer{"csv": csvfile.Writer{}, "jsonl": jsonfile.Writer{}, "parquet": parquetfile.Writer{}}

func readerOf[T any](kind string) format.Reader[T] {
	return map[string]format.Reader[T]{"csv": csvfile.Reader[T]{}, "jsonl": jsonfile.Reader[T]{}, "parquet": parquetfile.Reader[T]{}}[kind]
}

func inEveryFormat(t *testing.T, test func(t *testing.T, kind string)) {
	for kind := range writers {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

// fileOf returns the bytes of a file with some records.
func fileOf[T any](t *testing.T, kind string, records ...T) string {
	t.Helper()
	var file strings.Builder
	encoder, err := writers[kind].NewEncoder(&file, reflect.TypeFor[T]())
	for i := 0; err == nil && i < len(records); i++ {
		err = encoder.Encode(&records[i])
	}
	must(t, err)
	must(t, encoder.Close())
	return file.String()
}

func gzipOf(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	must(t, errors.Join(err, w.Close()))
	return packed.String()
}

// folderOf makes a folder with these files and their texts.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("%v (-want +got)\n%.3000s", err, diff)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
