package inject

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Topic is a type of event or message that a rule's On can name.
type Topic struct {
	// Name is the type's name. It is qualified by the package only if another topic has taken
	// the bare name.
	Name string
	Type reflect.Type
	// Message is true for a message that crosses the network, and false for an event.
	Message bool

	fields func() map[string]field
}

// Vocabulary is the topics of a site. It never changes.
type Vocabulary struct{ topics []*Topic }

// NewVocabulary takes the topics' names and fields from the types. If an event and a message
// have the same name, the event gets the bare name.
func NewVocabulary(events, messages []reflect.Type) *Vocabulary {
	v, taken := &Vocabulary{}, map[string]bool{}
	for i, t := range slices.Concat(events, messages) {
		topic := &Topic{Name: t.Name(), Type: t, Message: i >= len(events), fields: sync.OnceValue(func() map[string]field { return fieldsOf(t) })}
		if taken[strings.ToLower(topic.Name)] || topic.Name == "" {
			topic.Name = t.String()
		}
		taken[strings.ToLower(topic.Name)], v.topics = true, append(v.topics, topic)
	}
	return v
}

func (v *Vocabulary) find(name string) (*Topic, error) {
	names := map[bool][]string{}
	for _, t := range v.topics {
		if strings.EqualFold(t.Name, name) || strings.EqualFold(t.Type.String(), name) {
			return t, nil
		}
		names[t.Message] = append(names[t.Message], t.Name)
	}
	list := func(names []string) string {
		if slices.Sort(names); len(names) == 0 {
			return "(none)"
		}
		return strings.Join(names, ", ")
	}
	return nil, fmt.Errorf("unknown event or message %q; the events are %s; the messages are %s", name, list(names[false]), list(names[true]))
}

func (t *Topic) is(value any) bool { return reflect.TypeOf(value) == t.Type }
