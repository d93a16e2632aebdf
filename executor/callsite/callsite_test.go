package callsite

import (
	"slices"
	"strings"
	"testing"
)

func TestAStackHasTheStandardLibraryOnlyWhereThePanicBegan(t *testing.T) {
	defer func() {
		_ = recover()
		stack := Stack()
		if !strings.Contains(stack, "strings.Repeat") || !strings.Contains(stack, "callsite_test.go") ||
			strings.Contains(stack, "slices/iter.go") || strings.Contains(stack, "testing.go") {
			t.Errorf("got\n%s", stack)
		}
	}()
	for count := range slices.Values([]int{-1}) {
		t.Error("no panic, but", strings.Repeat("a", count))
	}
}

func TestTheStandardLibraryIsKnownInATrimmedBuild(t *testing.T) {
	for file, want := range map[string]bool{
		"slices/iter.go": true, "encoding/json/decode.go": true,
		"myapp/main.go": false, "./main.go": false, "example.com/words/main.go": false, "helpers@v0.0.0/text.go": false,
	} {
		if got := isStandardTrimmed(file, "myapp"); got != want {
			t.Errorf("%s: got %t", file, got)
		}
	}
}
