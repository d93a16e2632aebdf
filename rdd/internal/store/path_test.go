package store

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAURLHasABucketAKeyAndOptions(t *testing.T) {
	for text, want := range map[string]Path{
		"data/a:b":                          {Name: "data/a:b"},
		"./s3:/b":                           {Name: "./s3:/b"},
		"odd:/name":                         {Name: "odd:/name"},
		"./odd://name":                      {Name: "./odd://name"},
		"file:///data/100%":                 {Name: "/data/100%"},
		"S3://b":                            {Bucket: "s3://b"},
		"s3a://b/a b#1/%20@x":               {Bucket: "s3a://b", Name: "a b#1/%20@x"},
		"s3://b/day-?.txt":                  {Bucket: "s3://b", Name: "day-?.txt"},
		"s3://b/?.gz?endpoint=http://h:1&a": {"s3://b", "endpoint=http://h:1&a", "?.gz"},
		"s3://b?profile=team@example.com":   {Bucket: "s3://b", Options: "profile=team@example.com"},
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestCredentialsInAURLAreRefusedAndNotRepeated(t *testing.T) {
	for _, text := range []string{
		"s3://id:hush@b/key", "s3://id:hush/more@b/key", "s3://id:hush,more@b/key", "s3://hush@b",
		"s3://b?endpoint=http://id:hush@h", "s3://b?endpoint=http%3A%2F%2Fid%3Ahush%40h", "path_test.go,s3://id:hush@b",
	} {
		if _, err := List(t.Context(), text); err == nil || !strings.Contains(err.Error(), "credentials") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAURLThatHasLostASlashIsNotTakenForALocalPath(t *testing.T) {
	for _, text := range []string{filepath.Join("s3://b", "out"), "S3A:/id:hush@b", "gs:/b", filepath.Join("file:///data", "out")} {
		if p, err := Parse(text); err == nil || !strings.Contains(err.Error(), "one slash") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %#v, %v", text, p, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"a", "file:///a", "s3://b//a/?x=1", "s3://b?x=?y=", "s3://b/\n?"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(p.URL()); err != nil || again != p {
			t.Fatalf("%#v became %#v, %v", p, again, err)
		}
	})
}

func FuzzCutAtCommas(f *testing.F) {
	f.Add("a, {b,c},[,]},")
	f.Fuzz(func(t *testing.T, text string) {
		squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
		pieces := cutAtCommas(text)
		if squeeze(strings.Join(pieces, ",")) != squeeze(text) {
			t.Fatalf("got %q", pieces)
		}
		// List would not end otherwise.
		for _, piece := range pieces {
			if len(cutAtCommas(piece)) != 1 {
				t.Fatalf("%q can be cut again", piece)
			}
		}
	})
}
