package fault

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	fieldChoices = "on, where, stage, partition, nth, at, probability, do, target, for, by, factor, after"
	// maxFilters keeps YAML aliases from expanding a small file into a huge plan.
	maxFilters = 32
)

func (p parser) rule(node *yaml.Node) (Rule, error) {
	r := Rule{origin: &origin{file: p.file, line: node.Line, lines: map[string]int{}}}
	if node.Kind != yaml.MappingNode {
		return r, p.errorf(node.Line, `a rule is made of fields such as "do: kill", with a space after the colon`)
	}
	entries, err := p.entries(node)
	if err != nil {
		return r, err
	}
	for _, e := range entries {
		r.origin.lines[e.key] = e.line
		switch e.key {
		case "where":
			err = p.where(&r, e)
		case "stage", "partition":
			e.name = e.key
			err = p.filter(&r, e)
		default:
			err = p.field(&r, e)
		}
		if err != nil {
			return r, err
		}
	}
	if line, timed := r.origin.lines["at"]; timed && r.On != "" { // Check cannot tell "at: 0s" from no at
		return r, p.errorf(line, bothTriggers)
	}
	return r, nil
}

func (p parser) where(r *Rule, e entry) error {
	if e.value.Kind != yaml.MappingNode || len(e.value.Content) > 2*maxFilters {
		return p.errorf(e.line, "where takes up to %d fields with their values, such as {stage: 1, partition: 3}", maxFilters)
	}
	filters, err := p.entries(e.value)
	for _, f := range filters {
		err = cmp.Or(err, p.filter(r, f))
	}
	return err
}

func (p parser) filter(r *Rule, e entry) error {
	if first, twice := r.origin.lines["where."+e.key]; twice {
		return p.errorf(e.line, "the filter %s is given twice, first on line %d", e.name, first)
	}
	if !single(e.value) {
		return p.errorf(e.line, "the filter %s takes one value, after a colon and a space", e.name)
	}
	if r.Where == nil {
		r.Where, r.origin.lines["where"] = map[string]string{}, e.line
	}
	r.Where[e.name], r.origin.lines["where."+e.key] = e.value.Value, e.line
	return nil
}

func single(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag != "!!null" }

// field parses one field of a rule. It refuses zero in "for", "by", "probability" and
// "factor". A Rule takes zero for "not given", which would mean the opposite of what was
// written.
func (p parser) field(r *Rule, e entry) (err error) {
	value := strings.TrimSpace(e.value.Value)
	zero := false
	switch e.key {
	case "on":
		r.On = value
	case "do":
		r.Do = Kind(strings.ToLower(value))
	case "target":
		r.Target = parseTarget(value)
	case "nth":
		if r.Nth, err = strconv.Atoi(value); err != nil || r.Nth < 1 {
			err = errors.New("use a whole number from 1")
		}
	case "at":
		r.At, err = parseDuration(value)
	case "for":
		r.For, err = parseDuration(value)
		zero = r.For == 0
	case "by":
		r.By, err = parseDuration(value)
		zero = r.By == 0
	case "probability":
		r.Probability, err = parseProbability(value)
		zero = r.Probability == 0
	case "factor":
		if r.Factor, err = strconv.ParseFloat(value, 64); err != nil {
			err = errors.New("use a number such as 4 or 1.5")
		}
		zero = r.Factor == 0
	case "after":
		r.After, err = parseAfter(value)
	default:
		return p.errorf(e.line, "unknown field %q; choose from %s", e.name, fieldChoices)
	}
	switch {
	case !single(e.value) || value == "":
		return p.errorf(e.line, "%s takes one value", e.key)
	case err != nil:
		return p.errorf(e.line, "%s cannot be %q: %v", e.key, value, err)
	case zero:
		return p.errorf(e.line, "with %s: %s the rule would do nothing; leave the field or the rule out", e.key, value)
	}
	return nil
}

// parseTarget lower-cases a target, except for a node's name.
func parseTarget(value string) string {
	if role, name, _ := strings.Cut(value, "/"); strings.EqualFold(role, "node") {
		return "node/" + name
	}
	return strings.ToLower(value)
}

func parseAfter(value string) (int64, error) {
	if strings.EqualFold(value, "last") {
		return AfterLast, nil
	}
	records, err := strconv.ParseInt(value, 10, 64)
	if err != nil || records < 1 {
		return 0, errors.New("use a number of records from 1, or last")
	}
	return records, nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(value, " ", "")))
	if err == nil {
		return d, nil
	}
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		return 0, fmt.Errorf("it needs a unit, such as %ss or %sms", value, value)
	}
	return 0, errors.New("use a duration such as 250ms, 1.5s or 2m")
}

func parseProbability(value string) (float64, error) {
	if percent, ok := strings.CutSuffix(value, "%"); ok {
		value = strings.TrimSpace(percent) + "e-2" // dividing 7 by 100 would round differently from parsing 0.07
	}
	p, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return 0, errors.New("use a number such as 0.1 or 10%")
	}
	return p, nil
}
