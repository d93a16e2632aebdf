package objects

import (
	"context"
	"slices"
	"strings"

	"gocloud.dev/blob"

	"github.com/vonk/vonk/rdd/internal/store"
)

// pageSize is the most keys that S3 lists in one response.
const pageSize = 1000

func (b bucket) Stat(ctx context.Context, p store.Path) (f store.File, err error) {
	err = b.request(ctx, silenceLimit, func(ctx context.Context) error {
		found, err := b.blobs.Attributes(ctx, p.Name)
		if err == nil {
			f = store.File{Path: p, Size: found.Size, Modified: found.ModTime.UnixNano(), ETag: bareETag(found.ETag)}
		}
		return err
	})
	return f, err
}

// bareETag drops the quotes, which some servers put in a header and not in a listing.
func bareETag(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }

// listing holds the keys that start with a prefix.
type listing struct {
	objects []store.File
	// folders, each with a final slash, are listed in place of their objects if there is a delimiter.
	folders []store.Path
	// pageEnds has the last key of each page but the last.
	pageEnds []store.Path
}

func (b bucket) list(ctx context.Context, prefix store.Path, delimiter string) (l listing, _ error) {
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		if err := b.request(ctx, silenceLimit, func(ctx context.Context) (err error) {
			page, token, err = b.blobs.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix.Name, Delimiter: delimiter})
			return err
		}); err != nil {
			return listing{}, err
		}
		p := prefix
		for _, object := range page {
			if p.Name = object.Key; object.IsDir {
				l.folders = append(l.folders, p)
			} else {
				etag := bareETag(b.dialect.ETagListed(object))
				l.objects = append(l.objects, store.File{Path: p, Size: object.Size, Modified: object.ModTime.UnixNano(), ETag: etag})
			}
		}
		if len(token) > 0 {
			l.pageEnds = append(l.pageEnds, p)
		}
	}
	return l, nil
}

// isFolderMarker reports whether an object only stands for a folder, as those that web consoles create do.
func isFolderMarker(f store.File) bool { return strings.HasSuffix(f.Path.Name, "/") }

func (b bucket) Subfolders(ctx context.Context, folder store.Path, prefix string) ([]store.Path, error) {
	l, err := b.list(ctx, folder.Join(prefix), "/")
	for i := range l.folders {
		l.folders[i] = l.folders[i].Folder()
	}
	return l.folders, err
}

func (b bucket) Contents(ctx context.Context, folder store.Path) ([]store.File, error) {
	l, err := b.list(ctx, folder.Join(""), "")
	return slices.DeleteFunc(l.objects, isFolderMarker), err
}
