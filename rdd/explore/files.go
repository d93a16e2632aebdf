package explore

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/store"
)

// fileSet describes the content of each file below a folder, by its path in that folder.
type fileSet map[string]string

const aFolder = "a folder"

func listFiles(root string) (fileSet, error) {
	files, all := os.DirFS(root), fileSet{}
	return all, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if all[name] = aFolder; err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		all[name] = fmt.Sprintf("%d bytes with the hash %x", len(data), xxh3.Hash(data))
		return err
	})
}

// appendedName is the part of a name by which an append keeps its files apart from others.
var appendedName = regexp.MustCompile(`part-\d{8}T[\d.]+-[A-Z2-7]{12}`)

// outputs describes the files that a reader would get from the folders that have _SUCCESS.
func (s fileSet) outputs() (described []string) {
	for name, content := range s {
		if content == aFolder || store.Hidden(name, "") && path.Base(name) != store.Success {
			continue
		}
		if path.Base(name) == store.Success { // which names the attempt
			content = ""
		}
		for folder := name; folder != "."; {
			if folder = path.Dir(folder); s[path.Join(folder, store.Success)] != "" {
				described = append(described, appendedName.ReplaceAllString(name, "part")+" "+content)
				break
			}
		}
	}
	return described
}

// leftover returns something that no finished program should leave.
func (s fileSet) leftover() (name string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		_, isCheckpoint := checkpoint.RunOf(store.Path{Name: name})
		if isCheckpoint || slices.Contains([]string{store.Temporary, store.Locked, store.Unfinished}, path.Base(name)) {
			return name, true
		}
	}
	return "", false
}

func (s fileSet) difference(after fileSet) string {
	names := slices.Sorted(maps.Keys(s))
	for _, name := range slices.Concat(names, slices.Sorted(maps.Keys(after))) {
		if s[name] != after[name] {
			return fmt.Sprintf("%s was %q, and is %q", name, s[name], after[name])
		}
	}
	return ""
}
