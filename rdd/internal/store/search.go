package store

import "strings"

// FolderFilter says whether a listing should look into a folder below a root. The root is the folder that the
// user named, or the part of a glob before its first wildcard. The filter is called once for each folder,
// parents first, and from one goroutine.
type FolderFilter func(root, folder Path) (bool, error)

// Search is the state of one listing, for Store.Find.
type Search struct {
	keep    FolderFilter
	answers map[[2]Path]bool
	// pruned says that the filter has excluded a folder of the path being listed.
	pruned bool
	// watched has each folder's _SUCCESS as it was before the listing, or the zero File.
	watched map[Path]File
}

// Prunes reports whether Enters can refuse a folder.
func (s *Search) Prunes() bool { return s.keep != nil }

// Enters reports whether a folder, and each folder between the root and that one, is kept.
func (s *Search) Enters(root, folder Path) (kept bool, err error) {
	if s.keep == nil || len(folder.Name) <= len(root.Name) {
		return true, nil
	}
	kept, known := s.answers[[2]Path{root, folder}]
	if !known {
		if kept, err = s.Enters(root, folder.Folder()); kept && err == nil {
			kept, err = s.keep(root, folder)
		}
		if err != nil {
			return false, err
		}
		s.answers[[2]Path{root, folder}] = kept
	}
	s.pruned = s.pruned || !kept
	return kept, nil
}

// Under returns f as a file that was found under a root.
func (f File) Under(root Path) File {
	f.RootLength = len(root.Join("").Name)
	return f
}

// Root returns the folder under which a listing found f: the folder that the user named, the part
// of a glob before its first wildcard, or the folder of a file that was named itself.
func (f File) Root() Path {
	f.Path.Name = f.Path.Name[:f.RootLength]
	return f.Path.Folder()
}

// Folders returns the names of the folders between the root and f.
func (f File) Folders() []string {
	names := strings.Split(f.Path.Name[f.RootLength:], "/")
	return names[:len(names)-1]
}
