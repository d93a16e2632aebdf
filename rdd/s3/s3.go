// Package s3 lets paths be s3:// and s3a:// URLs, for input, output and checkpoints.
// Importing it is enough:
//
//	import _ "github.com/vonk/vonk/rdd/s3"
//
//	lines := rdd.TextFile(sc, "s3://bucket/logs/2025-*")
//	err := lines.SaveAsTextFile(ctx, "s3://bucket/copy")
//
// Each process finds its credentials, region and endpoint as the AWS tools do: in
// AWS_ACCESS_KEY_ID, AWS_REGION, AWS_ENDPOINT_URL and the like, in ~/.aws, or from
// its machine's role. The driver never sends its own to executors. Options in a URL,
// which are those of gocloud.dev/blob/s3blob, do reach them:
//
//	s3://bucket/logs?endpoint=http://storage:8333&region=us-east-1
package s3

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/vonk/vonk/rdd/internal/objects"
)

// abortWithin bounds how long a killed task stays to clear up.
const abortWithin = 5 * time.Second

func init() { objects.Openers["s3"], objects.Openers["s3a"] = opener{}, opener{} }

type opener struct{}

// OpenBucketURL gives a server other than Amazon's the defaults that such servers need:
// the bucket in the path, since they have no host name for each, and some region.
func (opener) OpenBucketURL(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	var standard s3blob.URLOpener
	bucket, err := standard.OpenBucketURL(ctx, u)
	if err != nil {
		return nil, err
	}
	defer bucket.Close() // it makes no request
	var client *s3.Client
	bucket.As(&client)
	query, found := u.Query(), client.Options()
	found.Logger = logging.Nop{} // it would print a line for each response without a checksum
	found.APIOptions = append(found.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("vonk", mend), middleware.Before)
	})
	// The driver brings its own retryer, upon which the SDK ignores AWS_MAX_ATTEMPTS.
	env, err := config.NewEnvConfig()
	if err != nil {
		return nil, err
	}
	found.RetryMaxAttempts = env.RetryMaxAttempts
	if found.BaseEndpoint == nil && !query.Has("endpoint") {
		return s3blob.OpenBucket(ctx, s3.New(found), u.Host, &standard.Options)
	}
	if found.Region == "" { // the endpoint's signer has to learn it too
		query.Set("region", "us-east-1")
		return opener{}.OpenBucketURL(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()})
	}
	found.UsePathStyle = found.UsePathStyle || !query.Has("use_path_style") && !query.Has("s3ForcePathStyle")
	return s3blob.OpenBucket(ctx, s3.New(found), u.Host, &standard.Options)
}

// mend corrects two requests on their way.
func mend(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	switch request := in.Parameters.(type) {
	case *s3.CopyObjectInput:
		// The driver writes a space as +, which some servers take for a plus.
		request.CopySource = new(strings.ReplaceAll(*request.CopySource, "+", "%20"))
	case *s3.AbortMultipartUploadInput:
		// It comes with the upload's own context, whose end is the usual reason for it.
		// Unless it gets through, the parts stay, unlisted and paid for.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), abortWithin)
		defer cancel()
	}
	return next.HandleInitialize(ctx, in)
}
