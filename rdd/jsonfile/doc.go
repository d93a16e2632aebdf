// Package jsonfile reads and writes JSON Lines: one JSON value on each line.
//
//	type Click struct {
//		User int64     `json:"user_id"`
//		At   time.Time `json:"at"`
//		From *string   `json:"referrer"` // nil where it is null or missing
//	}
//
//	clicks := rdd.ReadFiles[Click](sc, "logs/*.jsonl.gz", jsonfile.Reader[Click]{})
//	err := clicks.Save(ctx, "copy/", jsonfile.Writer{})
//
// Records follow the rules of encoding/json. Keys match fields in any letter case, other keys
// are ignored, and a key that is missing or null leaves its field zero. Blank lines are skipped.
// Beyond those rules, a field's exact key beats one in another case, and a field tagged
// `json:",required"` must have its key, and a value unless the field can be nil.
//
// A record's strings share memory with the lines around them. The engine copies what it keeps; a
// function that keeps strings for long should use strings.Clone.
//
// Where encoding/json would change text or a time in silence, this package fails. A line that
// does not fit the record is a bad record, and the error names file, line and field. A file that
// is pretty-printed, or is one array, is not JSON Lines; "jq -c" makes it so.
//
// If the keys are not known until the program runs, find them with [Keys], and use records of
// type format.Row.
package jsonfile
