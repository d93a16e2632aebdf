package memory

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?(b?)$`)

// ParseSize reads a size such as 512m, 1.5G or 64MiB. As in Spark every unit is
// a power of 1024. A bare number counts in the given unit.
func ParseSize(text string, unit int64) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size, such as 512MiB or 2g", text)
	}
	if match[2] != "" {
		unit = 1 << (10 * (1 + strings.Index("kmgt", match[2])))
	} else if match[3] != "" {
		unit = 1
	}
	number, err := strconv.ParseFloat(match[1], 64)
	if number *= float64(unit); err != nil || number > 1<<60 {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return int64(number), nil
}
