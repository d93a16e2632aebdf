package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/vonk/vonk/rdd/internal/objects"
)

// dialect is the objects.Dialect of S3.
type dialect struct {
	client     *s3.Client
	bucket     *string
	encryption types.ServerSideEncryption
	kmsKey     *string
	// checksum is empty if uploads are protected by Content-MD5 instead, which every server supports.
	checksum types.ChecksumAlgorithm
}

func newDialect(client *s3.Client, bucket string, options s3blob.Options) *dialect {
	d := &dialect{client: client, bucket: &bucket, encryption: options.EncryptionType}
	if options.KMSEncryptionID != "" {
		d.kmsKey = &options.KMSEncryptionID
	}
	if client.Options().RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		d.checksum = types.ChecksumAlgorithmCrc32
	}
	return d
}

func (*dialect) ETagListed(object *blob.ListObject) string {
	var listed types.Object
	object.As(&listed)
	return aws.ToString(listed.ETag)
}

func (*dialect) ETagRead(body *blob.Reader) string {
	var response s3.GetObjectOutput
	body.As(&response)
	return aws.ToString(response.ETag)
}

func (d *dialect) Put(ctx context.Context, key string, data []byte, condition objects.Condition) error {
	request := &s3.PutObjectInput{
		Bucket: d.bucket, Key: storedKey(key), Body: bytes.NewReader(data), ContentType: new(objects.ContentType),
		ServerSideEncryption: d.encryption, SSEKMSKeyId: d.kmsKey, ChecksumAlgorithm: d.checksum, ContentMD5: d.contentMD5(data),
	}
	if condition.Absent {
		request.IfNoneMatch = new("*")
	} else if condition.ETag != "" {
		request.IfMatch = &condition.ETag
	}
	_, err := d.client.PutObject(ctx, request)
	if isNotImplemented(err) && condition != (objects.Condition{}) {
		return d.Put(ctx, key, data, objects.Condition{})
	}
	return err
}

func (d *dialect) Delete(ctx context.Context, key string) error {
	_, err := d.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: d.bucket, Key: storedKey(key)})
	if hasStatus(err, http.StatusNotFound) { // some servers answer so to the retry of a deletion
		return nil
	}
	return err
}

// ChecksFence is true because of watchAttempt.
func (*dialect) ChecksFence() bool { return true }

func (d *dialect) contentMD5(data []byte) *string {
	if d.checksum != "" {
		return nil
	}
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// storedKey escapes a key as gocloud's driver does, since that driver lists and reads the objects written
// here.
func storedKey(key string) *string {
	var stored strings.Builder
	for i := range len(key) {
		if c := key[i]; c < ' ' || c == '/' && strings.HasSuffix(key[:i], "..") {
			fmt.Fprintf(&stored, "__%#x__", c)
		} else {
			stored.WriteByte(c)
		}
	}
	return new(stored.String())
}
