package output

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// publishRecord lists the moves that a publish is about to make. It is the content of the marker _UNFINISHED:
//
//	vonk-publish 1
//	job "Q3XK7M2ZP5AB"
//	replace "_SUCCESS"
//	replace "day=1"
//	add "day=1/part-00000.csv"
//	end
//
// Names are within the output folder, and quoted as in Go so that any bytes survive.
type publishRecord struct {
	// job names the staging folder under _temporary.
	job string
	// replaced has the files and folders that move into the staging folder.
	replaced []string
	// added has the new parts, which then move out of the staging folder.
	added []string
}

const recordHeader = "vonk-publish 1"

const jobPattern = `[A-Z2-7]{12}`

// isJob tells Vonk's staging folders from what other tools keep under _temporary.
var isJob = regexp.MustCompile(`^` + jobPattern + `$`).MatchString

// isStagedPart reports whether a name within the output is that of a part in a staging folder.
var isStagedPart = regexp.MustCompile(`^` + store.Temporary + `/` + jobPattern + `/task-\d+-\d+$`).MatchString

func (r publishRecord) encode() []byte {
	text := fmt.Appendf(nil, "%s\njob %q\n", recordHeader, r.job)
	for _, name := range r.replaced {
		text = fmt.Appendf(text, "replace %q\n", name)
	}
	for _, name := range r.added {
		text = fmt.Appendf(text, "add %q\n", name)
	}
	return append(text, "end\n"...)
}

var errDamaged = errors.New("it is damaged")

func decodeRecord(text []byte) (r publishRecord, _ error) {
	header, rest, _ := bytes.Cut(text, []byte("\n"))
	if string(header) != recordHeader {
		return r, fmt.Errorf("it starts with %.40q, and this Vonk knows only %q", header, recordHeader)
	}
	lines, whole := strings.CutSuffix(string(rest), "\nend\n")
	for line := range strings.SplitSeq(lines, "\n") {
		verb, quoted, _ := strings.Cut(line, " ")
		name, err := strconv.Unquote(quoted)
		switch {
		case err != nil || name == "":
			return r, errDamaged
		case verb == "job":
			r.job = name
		case verb == "replace":
			r.replaced = append(r.replaced, name)
		case verb == "add":
			r.added = append(r.added, name)
		default:
			return r, errDamaged
		}
	}
	if !whole || !isJob(r.job) {
		return r, errDamaged
	}
	return r, nil
}

// replacesData reports whether the publish moves any old data, other than _SUCCESS, into the staging folder.
func (r publishRecord) replacesData() bool {
	return slices.ContainsFunc(r.replaced, func(name string) bool { return name != store.Success })
}

// leavesFolder reports whether a name would lead out of the output folder on a disk.
func (r publishRecord) leavesFolder() bool {
	return slices.ContainsFunc(slices.Concat(r.replaced, r.added), func(name string) bool {
		return slices.Contains(strings.Split(name, "/"), "..")
	})
}
