package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/vonk/vonk/rdd/internal/objects"
	"github.com/vonk/vonk/rdd/internal/store"
)

// A multipart upload has at most 10,000 parts, of 5 MiB to 5 GiB each. They are called pieces here, since a
// part is a file of a job's output.
const (
	maxPieces = 10_000
	// An upload buffers two pieces. Pieces have the minimum size until half of maxPieces are used.
	smallPiece = store.UploadMemory / 2
	largePiece = 16 << 20
	copyPiece  = 1 << 30
)

// multipart is an object that is made piece by piece.
type multipart struct {
	*dialect
	key, id *string
}

func (d *dialect) begin(ctx context.Context, key string, checksum types.ChecksumAlgorithm) (*multipart, error) {
	m := &multipart{dialect: d, key: storedKey(key)}
	begun, err := d.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: d.bucket, Key: m.key, ContentType: new(objects.ContentType),
		ServerSideEncryption: d.encryption, SSEKMSKeyId: d.kmsKey, ChecksumAlgorithm: checksum,
	})
	if err != nil {
		return nil, err
	}
	m.id = begun.UploadId
	return m, nil
}

// end completes the upload, or aborts it if err is set.
func (m *multipart) end(ctx context.Context, pieces []types.CompletedPart, err error) error {
	if err == nil {
		_, err = m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: m.bucket, Key: m.key, UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: pieces},
		})
	}
	if err != nil { // if this fails too, the bucket's lifecycle rule is left to do it
		_, _ = m.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: m.bucket, Key: m.key, UploadId: m.id})
	}
	return err
}

func (d *dialect) CopyLarge(ctx context.Context, from, to string, size int64) error {
	m, err := d.begin(ctx, to, "")
	if err != nil {
		return err
	}
	source := withPercentSpaces(url.QueryEscape(*d.bucket + "/" + *storedKey(from)))
	pieces := make([]types.CompletedPart, (size+copyPiece-1)/copyPiece)
	err = store.Each(ctx, len(pieces), func(_ context.Context, i int) error {
		start, number := int64(i)*copyPiece, new(int32(i+1))
		copied, err := d.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: d.bucket, Key: m.key, UploadId: m.id, PartNumber: number,
			CopySource: &source, CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+copyPiece, size)-1)),
		})
		if err != nil {
			return err
		} else if copied.CopyPartResult == nil {
			return errors.New("the server did not say that it copied a range")
		}
		pieces[i] = types.CompletedPart{PartNumber: number, ETag: copied.CopyPartResult.ETag}
		return nil
	})
	if err = m.end(ctx, pieces, err); isNotImplemented(err) {
		return errors.ErrUnsupported
	}
	return err
}

// upload fills one piece while it sends another. The SDK's own uploader holds five times as much.
type upload struct {
	*dialect
	ctx context.Context
	key string
	// multipart is nil until a second piece is needed.
	multipart        *multipart
	filling, sending []byte
	// sent gets the outcome of the piece in flight. It is nil if there is none.
	sent   chan sentPiece
	pieces []types.CompletedPart
	err    error
}

type sentPiece struct {
	piece types.CompletedPart
	err   error
}

func (d *dialect) Upload(ctx context.Context, key string) (io.WriteCloser, error) {
	return &upload{dialect: d, ctx: ctx, key: key}, nil
}

func (u *upload) Write(data []byte) (written int, _ error) {
	for written < len(data) && u.err == nil {
		size := smallPiece
		if len(u.pieces) >= maxPieces/2 {
			size = largePiece
		}
		n := min(len(data)-written, size-len(u.filling))
		if n == 0 {
			u.err = u.send()
			continue
		}
		// A small object's buffer grows by append. A larger object gets a full-size buffer at once, since
		// append would leave garbage and overshoot.
		if needed := len(u.filling) + n; needed > cap(u.filling) && (needed > size/16 || u.multipart != nil) {
			u.filling = append(make([]byte, 0, size), u.filling...)
		}
		u.filling = append(u.filling, data[written:written+n]...)
		written += n
	}
	return written, u.err
}

// send waits for the previous piece to be uploaded, and then starts to upload the piece that has been filled.
func (u *upload) send() (err error) {
	if u.multipart == nil {
		if u.multipart, err = u.begin(u.ctx, u.key, u.checksum); err != nil {
			return err
		}
	}
	if err := u.awaitPiece(); err != nil {
		return err
	}
	if len(u.pieces) == maxPieces {
		return errors.New("a file in S3 can have at most 100 GB: use more partitions")
	}
	u.filling, u.sending, u.sent = u.sending[:0], u.filling, make(chan sentPiece, 1)
	go func(data []byte, number int32, sent chan<- sentPiece) {
		response, err := u.client.UploadPart(u.ctx, &s3.UploadPartInput{
			Bucket: u.bucket, Key: u.multipart.key, UploadId: u.multipart.id, PartNumber: &number,
			Body: bytes.NewReader(data), ChecksumAlgorithm: u.checksum, ContentMD5: u.contentMD5(data),
		})
		outcome := sentPiece{err: err}
		if err == nil {
			outcome.piece = types.CompletedPart{PartNumber: &number, ETag: response.ETag, ChecksumCRC32: response.ChecksumCRC32}
		}
		sent <- outcome
	}(u.sending, int32(len(u.pieces)+1), u.sent)
	return nil
}

func (u *upload) awaitPiece() error {
	if u.sent == nil {
		return nil
	}
	outcome := <-u.sent
	u.sent, u.pieces = nil, append(u.pieces, outcome.piece)
	return outcome.err
}

func (u *upload) Close() error {
	switch {
	case u.multipart == nil && u.err != nil:
		return u.err
	case u.multipart == nil:
		return u.Put(u.ctx, u.key, u.filling, objects.Condition{})
	case u.err == nil:
		u.err = u.send()
	}
	err := errors.Join(u.err, u.awaitPiece())
	return u.multipart.end(u.ctx, u.pieces, err)
}
