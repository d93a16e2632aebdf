package taskframe

import "testing"

func atDepth(depth int) bool {
	if depth == 0 {
		return IsOnStack()
	}
	return atDepth(depth - 1)
}

func TestTheMarkIsFoundAtAnyDepthOfATaskAndNowhereElse(t *testing.T) {
	for _, depth := range []int{0, 60, 5000} {
		if atDepth(depth) {
			t.Errorf("at depth %d, the mark is found outside a task", depth)
		}
		Run(func() {
			if !atDepth(depth) {
				t.Errorf("at depth %d, the mark is missing", depth)
			}
		})
	}
}
