package csvfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

type note struct {
	ID   int
	Text string
}

func TestLargeSplitsFindTheirRecordsWhereverTheQuotesAre(t *testing.T) {
	lookalike := strings.Repeat("7,a\n", 40_000)
	for name, texts := range map[string][]string{
		"no quotes":         slices.Repeat([]string{"plain"}, 40_000),
		"many quotes":       slices.Repeat([]string{"a\n7,b"}, 40_000),
		"quotes at the end": slices.Repeat([]string{",\n"}, 40_000),
		"long quoted cells": {"a", lookalike, "b", lookalike + `"` + lookalike, "c"},
	} {
		var want []note
		for i, text := range texts {
			want = append(want, note{i, text})
		}
		file, _ := formattest.Write(csvfile.Writer{}, want)
		got, err := formattest.Read(t, formattest.File(t, "in.csv", file), csvfile.Reader[note]{}, formattest.Options{SplitSize: 70_001})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %d of %d records, and %v", name, len(got), len(want), err)
		}
	}
}

func TestTheSurveyOfAFileWithQuotesReadsLittleOfIt(t *testing.T) {
	text := "id,text\n" + strings.Repeat("1,\"a, b\"\n", 500_000)
	var read int64
	o := formattest.Options{SplitSize: 2 << 20, BytesRead: &read}
	if _, err := formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), csvfile.Reader[onlyID]{}, o); err != nil || read > int64(len(text))*5/4 {
		t.Errorf("read %d bytes of a file of %d: %v", read, len(text), err)
	}
}
