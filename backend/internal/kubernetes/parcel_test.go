package kubernetes

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/vonk/vonk/backend/internal/standalone"
)

const storedParcel = "../../../test/compat/testdata/stored/parcel-1"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mounted(t *testing.T, parts ...[]byte) (dir string) {
	dir = t.TempDir()
	for i, part := range parts {
		check(t, os.WriteFile(filepath.Join(dir, partName(i)), part, 0o600))
	}
	return dir
}

func TestAParcelArrivesIntactOrIsRefused(t *testing.T) {
	content := make([]byte, 2*partSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	path := filepath.Join(mounted(t, content), partName(0))
	parts, err := packParcel(standalone.DriverDescription{Args: []string{"$(HOME)"}, Files: []standalone.DriverFile{{Name: "program", Hash: "ab", Path: path}}})
	if check(t, err); len(parts) != 3 {
		t.Fatalf("there are %d parts", len(parts))
	}
	to := t.TempDir()
	driver, err := unpackParcel(mounted(t, parts...), to)
	check(t, err)
	if got, _ := os.ReadFile(filepath.Join(to, "ab")); !bytes.Equal(got, content) || !slices.Equal(driver.Args, []string{"$(HOME)"}) {
		t.Errorf("%d bytes arrived, with %+v", len(got), driver)
	}

	damaged := slices.Clone(parts[1])
	damaged[1000]++
	for want, parts := range map[string][][]byte{
		"no such file":   nil,
		"unexpected EOF": parts[:2],
		"CRC":            {parts[0], damaged, parts[2]},
		"no version":     {[]byte("text")},
		"window size":    {[]byte("vonk parcel 1\n\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00")}, // an empty frame with a window of 256 MiB
		"it has version 2, and the image's vonk reads version 1": {[]byte("vonk parcel 2\n")},
	} {
		_, err := unpackParcel(mounted(t, parts...), t.TempDir())
		wantError(t, err, want)
	}
}

func TestAParcelStoredByVersion1Opens(t *testing.T) {
	to := t.TempDir()
	driver, err := unpackParcel(storedParcel, to)
	check(t, err)
	want := standalone.DriverDescription{
		Name: "report", Platform: "linux/amd64", Args: []string{"2026"}, Env: []string{"COLOUR=red"}, Settings: map[string]string{"resume.dir": "s3://bucket/resume"}, Dir: "/home/ci",
		Files: []standalone.DriverFile{{Setting: "files", Name: "stopwords.txt", Hash: "5e1f"}}, Cores: 1, Memory: 1 << 30, MaxAttempts: 10, ExecutorCores: 2, ExecutorMemory: 2 << 30,
	}
	if diff := cmp.Diff(want, driver); diff != "" {
		t.Error(diff)
	}
	if got, _ := os.ReadFile(filepath.Join(to, "5e1f")); string(got) != "the\n" {
		t.Errorf("the side file holds %q", got)
	}
}

// With isArchive, the input is first made into a parcel, so that mutations get past the checksum.
func FuzzAParcelOpensAlikeWhereverItIsCutAndStaysInItsFolder(f *testing.F) {
	stored, storedErr := os.ReadFile(filepath.Join(storedParcel, partName(0)))
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if storedErr != nil || err != nil {
		f.Fatal(storedErr, err)
	}
	f.Add(stored, false, uint16(20))
	f.Add(stored[:len(stored)-1], false, uint16(5))
	for _, name := range []string{descriptionEntry, "../" + descriptionEntry, ".."} {
		const description = `{"name":"report","files":[{"name":"program","hash":"ab"}]}`
		var archive bytes.Buffer
		if err := addEntry(tar.NewWriter(&archive), name, int64(len(description)), strings.NewReader(description)); err != nil {
			f.Fatal(err)
		}
		f.Add(append(archive.Bytes(), make([]byte, 512-len(description))...), true, uint16(30))
	}
	f.Fuzz(func(t *testing.T, parcel []byte, isArchive bool, cut uint16) {
		if isArchive {
			parcel = compressor.EncodeAll(parcel, fmt.Appendf(nil, parcelHeader, parcelVersion))
		}
		outside, at := t.TempDir(), int(cut)%(len(parcel)+1)
		to := filepath.Join(outside, "unpacked")
		check(t, os.Mkdir(to, 0o700))
		whole, wholeErr := unpackParcel(mounted(t, parcel), to)
		divided, dividedErr := unpackParcel(mounted(t, parcel[:at], parcel[at:]), to)
		if (wholeErr == nil) != (dividedErr == nil) || !cmp.Equal(whole, divided) {
			t.Errorf("one part gives %+v, %v, and two parts give %+v, %v", whole, wholeErr, divided, dividedErr)
		}
		if entries, err := os.ReadDir(outside); len(entries) != 1 {
			t.Errorf("the folder's parent holds %v: %v", entries, err)
		}
	})
}

func TestALogGoesOnAfterItsLastLineEvenIfItWasRotated(t *testing.T) {
	const first, second, third = "2026-01-01T00:00:01.5Z one\n", "2026-01-01T00:00:02Z  two\n", "2026-01-01T00:00:03Z three"
	var out strings.Builder
	position, err := copyLines(strings.NewReader(first+second), 0, &out)
	check(t, err)
	_, err = copyLines(strings.NewReader(second+third), position, &out)
	if check(t, err); out.String() != "one\n two\nthree" {
		t.Errorf("the log is %q", out.String())
	}
	_, err = copyLines(strings.NewReader("unable to retrieve container logs"), 0, &out)
	wantError(t, err, "unable to retrieve")
}
