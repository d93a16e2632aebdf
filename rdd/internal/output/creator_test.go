package output_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

func asAttempt(ctx context.Context, submission string, number int64) context.Context {
	return store.Session{Attempt: store.Attempt{Submission: submission, Number: number}}.Attach(ctx)
}

func refusesAsExisting(t *testing.T, who string, err error) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), "already exists") {
		t.Errorf("%s got %v", who, err)
	}
}

func TestOnlyALaterAttemptReplacesTheFolderThatAnAttemptHasCreated(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		ctx, p := t.Context(), newPlace(nil)
		onePart, twoParts := job{output.New, 0, []string{""}}, job{output.New, 0, []string{"", ""}}
		must(0, twoParts.run(asAttempt(ctx, "app-1", 1), p))
		refusesAsExisting(t, "the same attempt", onePart.run(asAttempt(ctx, "app-1", 1), p))
		refusesAsExisting(t, "another submission", onePart.run(asAttempt(ctx, "app-2", 2), p))
		refusesAsExisting(t, "a driver outside the cluster", onePart.run(ctx, p))
		resumed := onePart.options(p)
		resumed.Rerun = &output.Rerun{Check: stillRuns, HasSaved: true}
		_, err := begin(asAttempt(ctx, "app-1", 2), resumed)
		refusesAsExisting(t, "the second Save of a resumed program", err)

		if must(0, onePart.run(asAttempt(ctx, "app-1", 2), p)); p.read("out") != "new0" {
			t.Errorf("the later attempt has left %v", p.everything())
		}
		refusesAsExisting(t, "the later attempt's second Save", onePart.run(asAttempt(ctx, "app-1", 2), p))
		must(0, job{output.Append, 0, []string{""}}.run(ctx, p))
		refusesAsExisting(t, "an attempt after another job's append", onePart.run(asAttempt(ctx, "app-1", 3), p))
	})
}

func TestASuccessFileStoredByVersion1NamesItsCreator(t *testing.T) {
	stored := must(os.ReadFile("../../../test/compat/testdata/stored/success-1-job"))
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(map[string]string{"part-00000": "old0", store.Success: string(stored)})
		if must(0, job{output.New, 0, []string{""}}.run(asAttempt(t.Context(), "app-1", 4), p)); p.read("out") != "new0" {
			t.Errorf("the later attempt has left %v", p.everything())
		}
	})
}
