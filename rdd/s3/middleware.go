package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/vonk/vonk/rdd/internal/objects"
	"github.com/vonk/vonk/rdd/internal/store"
)

// abortWithin limits how long a killed task waits to abort its upload.
const abortWithin = 5 * time.Second

func addMiddleware(stack *middleware.Stack) error {
	return errors.Join(
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("vonk/mend", fixRequest), middleware.Before),
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("vonk/explain", explain), middleware.After),
		stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("vonk/attempt", watchAttempt), middleware.After),
	)
}

// fixRequest works around problems with two kinds of request.
func fixRequest(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	switch request := in.Parameters.(type) {
	case *s3.CopyObjectInput:
		request.CopySource = new(withPercentSpaces(*request.CopySource))
	case *s3.AbortMultipartUploadInput:
		// The abort has the upload's context, which is usually cancelled already. It must be sent anyway, or
		// the uploaded parts remain, invisible but billed.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), abortWithin)
		defer cancel()
	}
	return next.HandleInitialize(ctx, in)
}

// withPercentSpaces changes the + in query-escaped text to %20. Some servers read + as a literal plus.
func withPercentSpaces(escaped string) string { return strings.ReplaceAll(escaped, "+", "%20") }

// watchAttempt runs just before each attempt is sent.
func watchAttempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	if err := store.CheckFence(ctx); err != nil {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, err
	}
	objects.Progress(ctx)
	defer objects.Progress(ctx)
	return next.HandleFinalize(ctx, in)
}

const noCredentials = "this process has no AWS credentials: give them to every worker too, as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in ~/.aws or by a role, since neither a submitter nor a driver sends its own"

// plainRefusals has the meaning of the error codes that a mistake in the set-up causes.
var plainRefusals = map[string]string{
	"NoSuchBucket":          "the bucket does not exist",
	"InvalidAccessKeyId":    "the server does not know this process's access key: check AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL",
	"SignatureDoesNotMatch": "the server refuses this process's signature: check AWS_SECRET_ACCESS_KEY",
}

// explain adds the likely cause to errors whose message from the server hides it.
func explain(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if err == nil {
		return out, metadata, nil
	}
	if cause, found := strings.CutPrefix(err.Error(), "get identity: get credentials: "); found { // the SDK has no type for this
		// The error is not wrapped, since the driver could take a 404 of the credentials' server for a missing object.
		return out, metadata, objects.Explained{Text: fmt.Sprintf("%s (%s)", noCredentials, cause)}
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && plainRefusals[refusal.ErrorCode()] != "" {
		return out, metadata, objects.Explained{Text: fmt.Sprintf("%s (%s)", plainRefusals[refusal.ErrorCode()], refusal.ErrorCode()), Cause: err}
	}
	response := responseOf(err) //nolint:bodyclose // the SDK has closed it
	if response == nil {
		return out, metadata, err
	}
	status, region, asked := response.StatusCode, response.Header.Get("X-Amz-Bucket-Region"), awsmiddleware.GetRegion(ctx)
	isMisdirected := status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect || status == http.StatusBadRequest
	isMisunderstood := status == http.StatusBadRequest || status == http.StatusLengthRequired || status == http.StatusNotImplemented
	switch {
	case isMisdirected && region != "" && region != asked:
		// The error is not wrapped, since the driver would take a redirect for a missing object.
		err = fmt.Errorf("the bucket is in the region %s, not %s: set AWS_REGION=%[1]s, or add ?region=%[1]s to the URL (%[3]s)", region, asked, err.Error())
	case isMisunderstood && response.Request != nil && response.Request.Header.Get("X-Amz-Trailer") != "":
		err = fmt.Errorf("the server may not know checksum trailers: add ?%s=when_required to the URL (%w)", checksumOption, err)
	}
	return out, metadata, err
}

// responseOf returns the response that an error stands for, or nil.
func responseOf(err error) *http.Response {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil {
		return failure.Response.Response
	}
	return nil
}

func isNotImplemented(err error) bool { return hasStatus(err, http.StatusNotImplemented) }

func hasStatus(err error, status int) bool {
	response := responseOf(err) //nolint:bodyclose // the SDK has closed it
	return response != nil && response.StatusCode == status
}
