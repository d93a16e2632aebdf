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

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/vonk/vonk/rdd/internal/objects"
)

func init() { objects.Openers["s3"], objects.Openers["s3a"] = open, open }

// open opens a bucket. A server other than Amazon's gets the defaults that such servers need: path-style
// addressing, a default region, and no checksum trailers.
func open(ctx context.Context, u *url.URL) (*blob.Bucket, objects.Dialect, error) {
	var standard s3blob.URLOpener
	bucket, err := standard.OpenBucketURL(ctx, u)
	if err != nil {
		return nil, nil, err
	}
	defer bucket.Close() // it makes no request
	var client *s3.Client
	bucket.As(&client)
	query, found := u.Query(), client.Options()
	isAmazon := found.BaseEndpoint == nil && !query.Has("endpoint")
	if !isAmazon && found.Region == "" { // the region must be in the URL, for the endpoint's signer to get it too
		query.Set("region", "us-east-1")
		return open(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()})
	}

	// gocloud's driver installs its own retryer, which makes the SDK ignore the user's number of attempts. So
	// that setting is loaded again here.
	settings, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(query.Get("profile")))
	if err != nil {
		return nil, nil, err
	}
	found.RetryMaxAttempts = settings.RetryMaxAttempts
	found.Logger = logging.Nop{} // it would print a line for each response without a checksum
	found.APIOptions = append(found.APIOptions, addMiddleware)
	if !isAmazon {
		found.UsePathStyle = found.UsePathStyle || !query.Has("use_path_style") && !query.Has("s3ForcePathStyle")
		if !query.Has(checksumOption) && !choosesChecksums(settings) {
			found.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	}
	client = s3.New(found)
	opened, err := s3blob.OpenBucket(ctx, client, u.Host, &standard.Options)
	return opened, newDialect(client, u.Host, standard.Options), err
}

const checksumOption = "request_checksum_calculation"

// choosesChecksums reports whether the environment or the AWS file says when to send checksums.
func choosesChecksums(settings aws.Config) bool {
	for _, source := range settings.ConfigSources {
		var chosen aws.RequestChecksumCalculation
		switch source := source.(type) {
		case config.EnvConfig:
			chosen = source.RequestChecksumCalculation
		case config.SharedConfig:
			chosen = source.RequestChecksumCalculation
		}
		if chosen != aws.RequestChecksumCalculationUnset {
			return true
		}
	}
	return false
}
