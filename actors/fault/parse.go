package fault

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// version is the newest format that is read. A bare list is version 1.
	version = 1
	maxSize = 1 << 20
)

// Load reads a plan from a YAML file. Errors give the file and line.
func Load(path string) (Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	return parser{path}.parse(data)
}

// Parse reads a plan from YAML: a list of rules, or {version: 1, rules: [...]}.
func Parse(data []byte) (Plan, error) { return parser{}.parse(data) }

type parser struct{ file string }

func (p parser) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s: %s", position(p.file, line), fmt.Sprintf(format, args...))
}

func (p parser) parse(data []byte) (Plan, error) {
	if len(data) > maxSize {
		return nil, p.errorf(1, "this is over 1 MiB, too large for a fault plan")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, p.errorf(1, "%v", err)
	}
	list, err := p.document(text)
	if err == nil && list.Kind == yaml.MappingNode {
		list, err = p.unwrap(list)
	}
	if err != nil {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode {
		return nil, p.errorf(list.Line, `a plan is a list of rules, each starting with "- "`)
	}
	plan := make(Plan, len(list.Content))
	for i, node := range list.Content {
		if plan[i], err = p.rule(resolved(node)); err != nil {
			return nil, err
		}
	}
	if err := plan.Check(); err != nil {
		return nil, err
	}
	return plan, nil
}

// document returns the file's only YAML document, ignoring empty ones.
func (p parser) document(text []byte) (root *yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, p.errorf(1, "there are no rules; a plan that is meant to be empty is written []")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, p.syntaxError(text, err)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, p.errorf(document.Line, "a second YAML document starts here; remove the --- to make one plan of both")
		default:
			root = document.Content[0]
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// commonMistakes are causes of a syntax error that the YAML library's message does not explain.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`\x00`), "this is not text, or is UTF-16 without a byte order mark; save it as UTF-8"},
	{regexp.MustCompile(`(?m)^[ -]*\t[ \t]*[^\s#]`), "YAML is indented with spaces, and this line has a tab"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "this line has a no-break space where YAML needs a plain one"},
	{regexp.MustCompile("(?m)^```"), "this line is a Markdown fence; remove it"},
}

func (p parser) syntaxError(text []byte, err error) error {
	for _, mistake := range commonMistakes {
		if at := mistake.pattern.FindIndex(text); at != nil {
			return p.errorf(1+bytes.Count(text[:at[0]], []byte("\n")), "%s", mistake.cause)
		}
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the library gives no number for line 1
	return p.errorf(max(line, 1), "not valid YAML: %s", parts[2])
}

// unwrap returns the list of rules from the form {version: 1, rules: [...]}. It checks the
// version first, because a newer version may have keys that are unknown here.
func (p parser) unwrap(root *yaml.Node) (*yaml.Node, error) {
	entries, err := p.entries(root)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.key != "version" {
			continue
		}
		if n, err := strconv.Atoi(e.value.Value); err != nil || n < 1 {
			return nil, p.errorf(e.line, "version must be a whole number from 1, not %q", e.value.Value)
		} else if n > version {
			return nil, p.errorf(e.line, "the plan is of version %d, and this Vonk reads up to version %d: upgrade Vonk", n, version)
		}
	}
	var rules *yaml.Node
	for _, e := range entries {
		if e.key == "rules" {
			rules = e.value
		} else if e.key != "version" {
			return nil, p.errorf(e.line, `unknown key %q: a plan has version and rules, or is a list of rules, each starting with "- "`, e.name)
		}
	}
	if rules == nil {
		return nil, p.errorf(root.Line, "the plan has no key named rules")
	}
	return rules, nil
}

// entry is one pair of a YAML mapping. name is the key as written, and key is name in lower case.
type entry struct {
	name, key string
	line      int
	value     *yaml.Node
}

func (p parser) entries(mapping *yaml.Node) (entries []entry, _ error) {
	seen := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		name := resolved(mapping.Content[i]).Value
		e := entry{name, strings.ToLower(name), mapping.Content[i].Line, resolved(mapping.Content[i+1])}
		if first, twice := seen[e.key]; twice {
			return nil, p.errorf(e.line, `%s is given twice, first on line %d; if a new rule starts here, it needs its "- "`, name, first)
		}
		seen[e.key], entries = e.line, append(entries, e)
	}
	return entries, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
