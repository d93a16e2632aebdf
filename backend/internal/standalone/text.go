package standalone

import "strings"

// maxSummary is the most bytes that Summarize keeps.
const maxSummary = 1 << 10

// Summarize returns the start of an error's text on one line, as the reason in a listing. The text may
// go on with a long stack.
func Summarize(text string) string {
	summary := strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxSummary)], "")), " ")
	if len(text) > maxSummary {
		summary += "..."
	}
	return summary
}
