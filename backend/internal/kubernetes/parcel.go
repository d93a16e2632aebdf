package kubernetes

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/vonk/vonk/backend/internal/standalone"
)

// A parcel is all that a driver's pod needs: a line with the version, and then a tar archive in Zstandard. The
// archive has the driver's description, and each file under its hash. A parcel travels in parts, one to a
// Secret, because the API server is the only store that every cluster has and every submitter can reach.

const (
	parcelVersion    = 1
	parcelHeader     = "vonk parcel %d\n"
	descriptionEntry = "driver.json"
	// partSize is a little less than a Secret may hold.
	partSize = 1000 << 10
	// maxParcel spares the cluster's etcd.
	maxParcel = 64 << 20
	// maxWindow is four times the compressor's window. A damaged header could otherwise claim 512 MiB of the pod's memory.
	maxWindow = 32 << 20
)

var errParcelTooLarge = fmt.Errorf("compressed, the program and its side files are over the %d MiB that can be handed to Kubernetes: put large files in a bucket or on a volume", maxParcel>>20)

// partName is the key of a part in its Secret, and so the name of its file in the pod.
func partName(i int) string { return fmt.Sprint("part-", i) }

type parcelBuffer struct{ content []byte }

func (b *parcelBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > maxParcel {
		return 0, errParcelTooLarge
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

func packParcel(driver standalone.DriverDescription) (parts [][]byte, _ error) {
	description, err := json.Marshal(driver)
	if err != nil {
		return nil, err
	}
	packed := &parcelBuffer{fmt.Appendf(nil, parcelHeader, parcelVersion)}
	compressor, err := zstd.NewWriter(packed, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressor)
	if err := addEntry(archive, descriptionEntry, int64(len(description)), bytes.NewReader(description)); err != nil {
		return nil, err
	}
	for _, f := range driver.Files {
		if err := addFile(archive, f); err != nil {
			return nil, fmt.Errorf("packing %s: %w", f.Name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(packed.content, partSize)), nil
}

func addFile(archive *tar.Writer, f standalone.DriverFile) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return addEntry(archive, f.Hash, info.Size(), file)
}

func addEntry(archive *tar.Writer, name string, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o700}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

// unpackParcel reads the parts in one folder, and puts each file in another, named by its hash.
func unpackParcel(from, to string) (driver standalone.DriverDescription, _ error) {
	var parts []io.Reader
	for {
		part, err := os.Open(filepath.Join(from, partName(len(parts))))
		if errors.Is(err, fs.ErrNotExist) && len(parts) > 0 {
			break
		} else if err != nil {
			return driver, err
		}
		defer part.Close()
		parts = append(parts, part)
	}
	packed, version := bufio.NewReader(io.MultiReader(parts...)), 0
	header, _ := packed.ReadSlice('\n') // a broken line does not scan
	if _, err := fmt.Sscanf(string(header), parcelHeader, &version); err != nil {
		return driver, errors.New("it states no version")
	} else if version != parcelVersion {
		return driver, fmt.Errorf("it has version %d, and the image's vonk reads version %d: use the same release in both places", version, parcelVersion)
	}
	content, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return driver, err
	}
	defer content.Close()
	if err := extract(content, to); err != nil {
		return driver, err
	}
	if _, err := io.Copy(io.Discard, content); err != nil { // the checksum comes last
		return driver, err
	}
	description, err := os.ReadFile(filepath.Join(to, descriptionEntry))
	if err == nil {
		err = json.Unmarshal(description, &driver)
	}
	return driver, err
}

func extract(content io.Reader, dir string) error {
	for archive := tar.NewReader(content); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		file, err := os.OpenFile(filepath.Join(dir, filepath.Base(entry.Name)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
}
