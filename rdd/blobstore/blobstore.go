// Package blobstore lets paths be URLs of buckets, for input, output and checkpoints.
// Import it with the gocloud.dev/blob driver for each scheme that you use:
//
//	import (
//		_ "github.com/vonk/vonk/rdd/blobstore"
//		_ "gocloud.dev/blob/gcsblob"
//	)
//
//	lines := rdd.TextFile(sc, "gs://bucket/logs/2025-*")
//
// What follows a "?name=" in the URL goes to the driver as its options. For S3,
// import package s3 alone.
package blobstore

import _ "github.com/vonk/vonk/rdd/internal/objects" // it adds itself to the stores
