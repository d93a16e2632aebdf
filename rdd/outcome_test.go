package rdd_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

func TestTheEventLogEndsWithTheOutcome(t *testing.T) {
	fail := func(ctx context.Context, sc *rdd.Context) error {
		_, err := rdd.TextFile(sc, filepath.Join(t.TempDir(), "absent")).Count(ctx)
		return err
	}
	succeed := func(ctx context.Context, sc *rdd.Context) error {
		_, err := rdd.Range(sc, 0, 3, 1).Count(ctx)
		return err
	}
	for name, c := range map[string]struct {
		run          func(context.Context, *rdd.Context) error
		outcome, why string
	}{
		"success":       {succeed, "succeeded", ""},
		"failed action": {fail, "failed", "absent"},
		"own error":     {func(context.Context, *rdd.Context) error { return errors.New(strings.Repeat("bad totals ", 1e5)) }, "failed", "bad totals"},
		"panic":         {func(context.Context, *rdd.Context) error { panic("out of range") }, "failed", "panic: out of range"},
		"handled error": {func(ctx context.Context, sc *rdd.Context) error {
			_ = fail(ctx, sc)
			return nil
		}, "succeeded", ""},
		"Stop after a failed action": {func(ctx context.Context, sc *rdd.Context) error {
			_ = fail(ctx, sc)
			return sc.Stop()
		}, "failed", "absent"},
		"Stop after a later success": {func(ctx context.Context, sc *rdd.Context) error {
			_ = fail(ctx, sc)
			return errors.Join(succeed(ctx, sc), sc.Stop())
		}, "succeeded", ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "events")
			func() {
				defer func() {
					if panicked := recover(); (panicked == "out of range") != (name == "panic") {
						t.Errorf("Run panicked with %v", panicked)
					}
				}()
				_ = rdd.Run(c.run, rdd.Master("local[1]"), rdd.Set("eventLog.file", path)) // the log says more
			}()
			log := bytes.TrimSpace(got(os.ReadFile(path)).ok(t))
			last := log[bytes.LastIndexByte(log, '\n')+1:]
			var end struct{ Event, Outcome, Error string }
			got(0, json.Unmarshal(last, &end)).ok(t)
			if end.Event != "ApplicationEnd" || end.Outcome != c.outcome || !strings.Contains(end.Error, c.why) || (end.Error == "") != (c.why == "") || len(last) > 8<<10 {
				t.Errorf("the log ends with %.300s", last)
			}
		})
	}
}
