// Package storageaccess names the accesses to files and buckets that can trigger a fault rule.
package storageaccess

import "github.com/vonk/vonk/executor/task"

// Uses lists what a file can be for.
var Uses = []string{"input", "output", "checkpoint", "resume"}

// Access has the fields that a rule can filter by.
type Access struct {
	// Of is one of Uses. File is the last part of the path.
	Of, File string
	// These describe the task, and are nil on the driver.
	Stage              *task.StageID
	Partition, Attempt *int
}

// The triggers.
type (
	// StorageRead opens a file to read it.
	StorageRead struct{ Access }
	// StorageWrite creates a file.
	StorageWrite struct{ Access }
	// StorageList lists a folder, or finds the files that a path names.
	StorageList struct{ Access }
	// StorageRename moves a file or a folder.
	StorageRename struct{ Access }
)
