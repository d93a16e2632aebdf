package textfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/vonk/vonk/rdd/internal/store"
)

func through[W io.WriteCloser](newWriter func(io.Writer) W) func(string) []byte {
	return func(text string) []byte {
		var packed bytes.Buffer
		w := newWriter(&packed)
		_, _ = io.WriteString(w, text) // to memory
		_ = w.Close()
		return packed.Bytes()
	}
}

// asHadoop makes one block of several chunks.
func asHadoop(pack func([]byte) []byte) func(string) []byte {
	return func(text string) []byte {
		packed := binary.BigEndian.AppendUint32(nil, uint32(len(text)))
		for chunk := range slices.Chunk([]byte(text), len(text)/3+1) {
			chunk = pack(chunk)
			packed = append(binary.BigEndian.AppendUint32(packed, uint32(len(chunk))), chunk...)
		}
		return packed
	}
}

// zipOf takes names and texts.
func zipOf(files ...string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for ; len(files) > 0; files = files[2:] {
		w, _ := archive.Create(files[0]) // to memory
		_, _ = io.WriteString(w, files[1])
	}
	_ = archive.Close()
	return packed.Bytes()
}

var packers = map[string]func(text string) []byte{
	"a.gz":       through(gzip.NewWriter),
	"a.txt.GZIP": through(gzip.NewWriter),
	"a.deflate":  through(zlib.NewWriter),
	"a.xz": through(func(w io.Writer) *xz.Writer {
		packer, _ := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(w)
		return packer
	}),
	"framed.lz4":    through(lz4.NewWriter),
	"framed.snappy": through(snappy.NewBufferedWriter),
	"hadoop.snappy": asHadoop(func(text []byte) []byte { return snappy.Encode(nil, text) }),
	"hadoop.lz4": asHadoop(func(text []byte) []byte {
		packed := make([]byte, lz4.CompressBlockBound(len(text)))
		n, _ := lz4.CompressBlock(text, packed, nil)
		return packed[:n]
	}),
	"a.zip": func(text string) []byte { return zipOf("day/", "", "day/a.txt", text, "__MACOSX/day/._a.txt", "\x00") },
}

func readPacked(t *testing.T, name string, content []byte) (lines []string, err error) {
	t.Helper()
	f := writeFile(t, filepath.Join(t.TempDir(), name), content)
	partitions, _ := Divide([]store.File{f}, Layout{Parallelism: 1, MaxBytes: 1000}, 1<<20)
	for _, split := range slices.Concat(partitions...) {
		o, err := split.Open(t.Context(), Options{MaxLine: 8 << 20})
		if err != nil {
			t.Fatal(err)
		}
		defer o.Close()
		for _, line := range o.Lines() {
			lines = append(lines, line)
		}
		if err := o.Outcome(nil); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func numbered(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, "fig pear", i)
	}
	return text.String()
}

func TestPackedFilesAreReadByTheirExtensionAlsoWhenJoined(t *testing.T) {
	for name, pack := range packers {
		for _, text := range []string{"", "a", numbered(20_000)} {
			if got, err := readPacked(t, name, pack(text)); err != nil || !slices.Equal(got, modelLines(text)) {
				t.Errorf("%s: got %d lines and %v, from %d bytes", name, len(got), err, len(text))
			}
		}
		if got, err := readPacked(t, name, slices.Concat(pack("a\n"), pack(""), pack("b\n"))); name != "a.zip" && (err != nil || !slices.Equal(got, []string{"a", "b"})) {
			t.Errorf("%s, joined: got %q and %v", name, got, err)
		}
	}
}

func TestAPackedFileThatIsCutOffOrIsPlainTextFails(t *testing.T) {
	text := numbered(30)
	for name, pack := range packers {
		packed := pack(text)
		for n := 1; n < len(packed); n++ {
			// The mark alone is a whole, empty file of snappy.
			if got, err := readPacked(t, name, packed[:n]); err == nil && (name != "framed.snappy" || n != 10) {
				t.Errorf("%s: %d of %d bytes gave %d lines", name, n, len(packed), len(got))
			}
		}
		if got, err := readPacked(t, name, []byte(text)); err == nil {
			t.Errorf("%s: plain text gave %d lines", name, len(got))
		}
	}
}

func TestADamagedPackedFileEndsWithoutACrash(t *testing.T) {
	r, text := rand.New(rand.NewPCG(1, 2)), numbered(30)
	for _, name := range slices.Sorted(maps.Keys(packers)) {
		for range 60 {
			packed := packers[name](text)
			packed[r.IntN(len(packed))] ^= 1 << r.IntN(8)
			// Hadoop's framing has no checksum.
			if got, err := readPacked(t, name, packed); err == nil && !slices.Equal(got, modelLines(text)) && !strings.HasPrefix(name, "hadoop") {
				t.Errorf("%s: damage gave other lines", name)
			}
		}
	}
}

func TestZerosMayPadGzipButNotHideAPartOfIt(t *testing.T) {
	member, zeros := packers["a.gz"]("a\n"), make([]byte, 100_000)
	if got, err := readPacked(t, "a.gz", slices.Concat(member, member, zeros)); err != nil || !slices.Equal(got, []string{"a", "a"}) {
		t.Errorf("got %q and %v", got, err)
	}
	for _, content := range [][]byte{slices.Concat(member, zeros, member), slices.Concat(member, []byte("x")), zeros} {
		if got, err := readPacked(t, "a.gz", content); err == nil {
			t.Errorf("got %q from a damaged file", got)
		}
	}
}

func TestOtherPackedFilesAreRefused(t *testing.T) {
	for name, content := range map[string][]byte{
		"a.tar": {1}, "a.tar.gz": packers["a.gz"]("a"), "a.TGZ": {1}, "a.7z": {1}, "a.lzo": {1}, "a.json.br": {1}, "a.Z": {1}, "a.gz.gz": packers["a.gz"]("a"),
		"two.zip": zipOf("a", "1", "b", "2"), "within.zip": zipOf("a.gz", "1"),
	} {
		if _, err := readPacked(t, name, content); err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "unpack it") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, name := range []string{"shop.com.br", "a.snappy.parquet", "a.parquet.gzip", "x.y.z"} {
		if decompressorOf(name) != nil {
			t.Errorf("%s is taken for a packed file", name)
		}
	}
}

func TestAZipLargerThanTheReadAheadIsReadWhole(t *testing.T) {
	noise := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	want := base64.StdEncoding.EncodeToString(noise)
	if got, err := readPacked(t, "a.zip", zipOf("a", want)); err != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %d lines and %v", len(got), err)
	}
}

func TestUTF32IsDecodedByItsMark(t *testing.T) {
	text := "café 😀\r\n" + numbered(200)
	for _, order := range []utf32.Endianness{utf32.LittleEndian, utf32.BigEndian} {
		wide, _ := utf32.UTF32(order, utf32.UseBOM).NewEncoder().String(text)
		for name, content := range map[string][]byte{"a.txt": []byte(wide), "a.gz": packers["a.gz"](wide)} {
			if got, err := readPacked(t, name, content); err != nil || !slices.Equal(got, modelLines(text)) {
				t.Errorf("%s: got %d lines and %v", name, len(got), err)
			}
		}
	}
}

func TestUTF32WithoutAMarkIsDecodedByItsName(t *testing.T) {
	for name, content := range map[string]string{"UTF-32LE": "\xe9\x00\x00\x00", "utf-32be": "\x00\x00\x00\xe9"} {
		named, err := EncodingNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := decoded(bufio.NewReader(strings.NewReader(content)), named)
		if got, err := io.ReadAll(text); string(got) != "é" {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}
