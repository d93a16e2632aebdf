package resume

import (
	"io"
	"os"
	"regexp"
	"sync"

	"github.com/zeebo/xxh3"
)

// The linker puts the build ID near the start of a binary. Its last part is a hash of the binary's content.
var buildID = regexp.MustCompile(`(?:Go\x00\x00| Go build ID: ")(?:[\w-]{20}/){3}([\w-]{20})`)

const buildIDWithin = 32 << 10

// ThisBinary identifies the code that this process runs.
var ThisBinary = sync.OnceValues(func() (Digest, error) {
	path := "/proc/self/exe" // which stays the same file if the binary is replaced
	if _, err := os.Stat(path); err != nil {
		if path, err = os.Executable(); err != nil {
			return Digest{}, err
		}
	}
	return identifyBinary(path)
})

// identifyBinary reads the whole binary only if it was linked without the usual build ID.
func identifyBinary(path string) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Digest{}, err
	}
	start, err := io.ReadAll(io.LimitReader(file, buildIDWithin))
	if match := buildID.FindSubmatch(start); match != nil && err == nil {
		return Hash{}.Bytes(match[1]).Number(info.Size()).Sum(), nil
	}
	return HashFile(path)
}

// HashFile returns the digest of a file on the disk.
func HashFile(path string) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close()
	h := xxh3.New()
	_, err = io.Copy(h, file)
	return h.Sum128().Bytes(), err
}
