package jobs

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// fileKind is a format that convert knows.
type fileKind string

const (
	csv       fileKind = "csv"
	tsv       fileKind = "tsv"
	jsonLines fileKind = "jsonl"
	parquet   fileKind = "parquet"

	kindNames = "csv, tsv, jsonl or parquet"
)

var kindsByExtension = map[string]fileKind{
	"csv": csv, "tsv": tsv, "jsonl": jsonLines, "ndjson": jsonLines, "json": jsonLines, "parquet": parquet,
}

func (k *fileKind) set(name string) error {
	if *k = kindsByExtension[strings.ToLower(name)]; *k == "" {
		return errors.New("use " + kindNames)
	}
	return nil
}

// kindOf returns the format of the last known extension in name, so a.csv.gz is CSV. It
// returns "" if no extension is known.
func kindOf(name string) (kind fileKind) {
	if strings.Contains(name, "://") {
		name, _, _ = strings.Cut(name, "?")
	}
	for _, extension := range strings.Split(strings.ToLower(path.Base(name)), ".")[1:] {
		if k, known := kindsByExtension[extension]; known {
			kind = k
		}
	}
	return kind
}

// kindOfFiles returns the format that the names of all the files agree on.
func kindOfFiles(files []listedFile) (kind fileKind, err error) {
	for _, f := range files {
		name := f.Path
		k := kindOf(name)
		if k == tsv { // the reader finds each file's separator
			k = csv
		}
		switch {
		case k == "":
			return "", fmt.Errorf("the name of %s does not say its format: give --from %s", name, kindNames)
		case kind != "" && k != kind:
			return "", fmt.Errorf("%s and %s are of different formats: choose one with a glob", files[0].Path, name)
		}
		kind = k
	}
	return kind, nil
}
