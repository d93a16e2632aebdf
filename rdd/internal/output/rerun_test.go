package output_test

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

func stillRuns(context.Context) error { return nil }

// announceOn runs a job with a resume.dir on a store that has a fault. It returns nil if no publish was announced.
func (j job) announceOn(ctx context.Context, p place, s *faulty) (announced *output.Announced) {
	s.Store = p.store
	defer s.die()
	ctx, o := output.WithStore(ctx, s), j.options(p)
	o.Rerun = &output.Rerun{Check: stillRuns}
	f, err := begin(ctx, o)
	if err != nil {
		return nil
	}
	o.Rerun.Announce = func(_ context.Context, added []output.Added) error {
		announced = &output.Announced{Job: f.Job(), Added: added}
		return nil
	}
	if parts, err := j.write(ctx, f); err == nil {
		_ = f.Publish(ctx, parts) // the folder shows the outcome
	}
	return announced
}

// settle returns the texts of the parts that are in the staging folder afterwards, by their index.
func (p place) settle(ctx context.Context, a *output.Announced) map[int]string {
	must(0, output.Settle(ctx, output.Options{Path: p.Path, Mode: output.Append, Rerun: &output.Rerun{Check: stillRuns, Kept: []string{a.Job}, Announced: a}}))
	all, staged := p.everything(), map[int]string{}
	for i, added := range a.Added {
		if text, isThere := all[added.From]; isThere {
			staged[i] = text
		}
	}
	return staged
}

func TestTheUndoOfAnAnnouncedPublishKeepsEveryPart(t *testing.T) {
	for _, name := range []string{"new table", "overwrite", "replace days"} {
		t.Run(name, func(t *testing.T) {
			inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
				s := scenarios[name]
				for nth, struck := 1, true; struck; nth++ {
					p, dying := newPlace(s.old), &faulty{nth: nth}
					announced := s.job.announceOn(t.Context(), p, dying)
					if struck = dying.struck; announced == nil {
						continue
					}
					staged, got := p.settle(t.Context(), announced), p.read("out")
					isCommitted := got == s.want
					if !s.job.mode.Adds() && must(output.WasPublishedBy(t.Context(), p.Path, announced.Job)) != isCommitted {
						t.Fatalf("after a kill at step %d, _SUCCESS is wrong about %v", nth, p.everything())
					}
					if !isCommitted && (strings.Contains(got, "new") || !maps.Equal(staged, map[int]string{0: "new0", 1: "new1"})) {
						t.Fatalf("after a kill at step %d, the folder has %v", nth, p.everything())
					}
				}
			})
		})
	}
}

func TestAnOldFileThatAnotherJobHasHalfRestoredIsNotKeptAsAPart(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		j, old := job{output.Overwrite, 0, []string{""}}, map[string]string{"part-00000": "old0"}
		for nth, struck := 1, true; struck; nth++ {
			var p place
			var announced *output.Announced
			for step, isPlaced := 1, false; !isPlaced; step++ {
				p = newPlace(old)
				announced = j.announceOn(t.Context(), p, &faulty{nth: step})
				_, isPlaced = p.everything()[store.Success]
			}
			dying := &faulty{nth: nth}
			_ = undoOnly(t, p, dying) // the kill makes the undo fail
			if struck = dying.struck; p.settle(t.Context(), announced)[0] == "old0" || p.read("out") != "old0" {
				t.Fatalf("after a kill at step %d of the undo, the folder has %v", nth, p.everything())
			}
		}
	})
}
